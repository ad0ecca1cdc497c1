"""Invented reports, in the styles that hospitals' systems and transcription services write."""

import json
import re

import pytest

import radbench
from radbench.core import limits
from radbench.sections.markup import plain_text
from radbench.sections.recipes import Recipe
from tests.helpers import write

RULES = Recipe()
F, I = "The lungs are clear. Small left effusion.", "Small effusion."  # noqa: E741


@pytest.mark.parametrize(
    "text",
    [
        f"EXAM: CHEST\\.br\\FINDINGS:\\.br\\{F}\\.sp2\\\\H\\IMPRESSION:\\N\\\\.br\\{I}",
        f"FINDINGS: {F}\\X0D\\\\X0A\\IMPRESSION: {I}\\X0D0A\\",
        f"EXAM: CHEST~FINDINGS~{F}~ ~IMPRESSION~{I}~~Ann Example, MD~",
        f"FINDINGS:\\n{F}\\r\\n\\nIMPRESSION:\\n{I}",
        f"FINDINGS:_x000D_\n{F}_x000d__x000a_IMPRESSION:_x000D_\n{I}",
        f"{{\\rtf1\\ansi{{\\fonttbl{{\\f0\\fcharset0 A;}}}}{{\\b FINDINGS:}}\\line {F}\\par IMPRESSION:\\~{I}\\par}}",
        f"{{\\E\\rtf1\\E\\ansi FINDINGS: {F}\\E\\par IMPRESSION: {I}}}",
        f"<html><head><style>p {{color: red}}</style></head><body><h2>Findings</h2><p class='a'>{F}</p><!-- x -->"
        f"<h2>Impression</h2><ul><li>{I}</li></ul></body></html>",
        f"<table><tr><td>FINDINGS:</td><td>{F}</td></tr><tr><td>IMPRESSION:</td><td>{I}&nbsp;</td></tr></table>",
        f"&lt;b&gt;FINDINGS:&lt;/b&gt; {F}&lt;br/&gt;IMPRESSION: {I}",
        f"EXAM:,Chest, two views.,HISTORY: , Cough.,FINDINGS: , {F},IMPRESSION: , {I},",
        f"EXAM: , CT chest,REASON FOR EXAM:  ,Pain,FINDINGS:  ,{F},IMPRESSION:,{I},Thank you for this referral.",
        f"INDICATION:, Cough.,INTERPRETATION: , {F},IMPRESSION: , {I}",
        f"EXAM:,Two views.,COMPARISON:, None.,{F},CONCLUSION:, {I}",
        f"FINDINGS - {F}\nIMPRESSION - {I}",
        f"Findings \u2013\n{F}\n\nImpression \u2013\n{I}",
        f"HISTORY - Cough. FINDINGS - {F} IMPRESSION - {I}",
        f"FINDINGS {F} IMPRESSION {I}",
        f"Report\n{F}\nOpinion\n{I}",
        f"=== FINDINGS ===\n{F}\n=== IMPRESSION ===\n{I}",
        f"[Findings]\n{F}\n[Conclusion]\n{I}",
        f"## Findings\n{F}\n## Impression\n{I}",
        f"FINDINGS.\n{F}\n\nIMPRESSION.\n{I}",
        f"Clinical History\nCough\nFindings\n{F}\nImpression\n{I}",
        f"history: cough\nfindings: {F} impression: {I}",
        f"EXAM: CT CLINICAL HISTORY: COUGH TECHNIQUE: ROUTINE PROTOCOL FINDINGS: {F} IMPRESSION: {I}",
        f"Exam: Chest History: Cough Findings: {F} Impression: {I} RECOMMENDATION: None.",
        f"FINDINGS: {F} IMPRESSION: {I} ADDENDUM: A prior study came. IMPRESSION: Unchanged.",
        f"FINDINGS: {F}\nIMPRESSION: {I}\n\n*** Addendum 2 ***\nFINDINGS: A rib.\nIMPRESSION: Fracture.",
        f"ADDENDUM: A rib.\nIMPRESSION: Fracture.\n\nEXAM: Chest\nFINDINGS: {F}\nIMPRESSION: {I}",
        f"ADDENDUM\nFINDINGS: A rib.\nIMPRESSION: Fracture.\n--- ORIGINAL REPORT ---\n{F}\nIMPRESSION: {I}",
        f"FINDINGS: {F}\nIMPRESSION: {I}\nASSESSMENT: BI-RADS 1",
        f"FINDINGS: {F}\nOPINION: {I}\nSUMMARY: 2-ABNORMAL",
        f"FINDINGS: {F}\nIMPRESSION: {I}\nAddendum by Ann Example on 3/4/2026 10:22:\nA rib.\nIMPRESSION: Fracture.",
        f"Addendum Begins\nA rib.\nIMPRESSION: Fracture.\nAddendum Ends\nFINDINGS: {F}\nIMPRESSION: {I}",
        f"Impression\n{I}\nNarrative\nEXAM: Chest\nFINDINGS: {F}\nIMPRESSION: {I}\nSigned by Ann Example",
        f"Impression\n{I}\n\nNarrative\n{F}",
        f"IMPRESSION:\nIMPRESSION: {I}\n\nFINDINGS: {F}",
        f"St. Example Hospital, 1 Main St.\nPatient: Sample, Bo\n\n{F}\n\nIMPRESSION: {I}",
        f"FINDINGS: {F}\nIMPRESSION: {I}\n\nADDENDUM (3/4/2026): A rib.\nIMPRESSION: Fracture.",
        f"XR CHEST\n{F}\nConclusion: {I}",
        f"{F}\n\nIMPRESSION: {I}",
        f"COMPARISON: None. {F} IMPRESSION: {I}",
        f"COMPARISON: Radiograph of 3/4/2020.\n{F}\nIMPRESSION: {I}",
        f"CHEST, TWO VIEWS:  ___\n\nHISTORY:  Cough.\n\nTwo views were obtained.\n\n{F}\n\nIMPRESSION:  {I}",
        f"IMPRESSION: {I}\nEND OF IMPRESSION:\nFINDINGS: {F}\n\nElectronically signed by Ann Example, MD",
        "EXAMINATION:  CT CHEST\n\nINDICATION:  History: ___ with cough // eval\n\nDOSE:  Acquisition sequence:\n"
        "   1) Spiral 4.0 s; CTDIvol = 9 mGy\n Total DLP (Body) = 300 mGy-cm.\n\nCOMPARISON:  ___\n\n"
        f"The lungs are clear.  Small left\neffusion.\n\nIMPRESSION: \n\n{I}\n\n"
        "RECOMMENDATION(S):  CT in ___ months.\n\n"
        "NOTIFICATION:  The findings were discussed with ___, M.D. by ___\n___, M.D. on ___ at 3:10 pm.\n",
    ],
)
def test_each_style_gives_the_same_sections(text):
    report = RULES.parse(text)
    assert (report.findings, report.impression, report.drop_reason) == (F, I, None)


SIGN_OFFS = [
    "Electronically signed by: Ann Example, MD on 03/14/2026 10:22 AM",
    "Electronically Signed By Ann Example M.D.\nOn 3/14/2026 10:22",
    "This report was electronically signed by Dr. A. B. Example.",
    "Dictated by Bo Sample\nD: 03/14/2026\nT: 03/15/2026\nJOB: 123",
    "Dr Ann Example, Consultant Radiologist, GMC 1234567",
    "Ann Example\nConsultant Radiologist",
    "ANN EXAMPLE, M.D.",
    "Reported by: Bo Sample (Reporting Radiographer) HCPC RA12345",
    "Report authorised by Dr Example on 14-Mar-2026",
    "I, the attending physician, have personally reviewed the images and agree with the report above.",
    "I have personally reviewed the images for this examination and agreed with the report transcribed above.",
    "By my electronic signature, I attest that I have reviewed the images.",
    "These findings were discussed with Dr.\nSample by telephone at 2:15 p.m. on ___, 5 minutes\nafter discovery.",
    "Critical results were called to Nurse Sample at 1405 hours. Read-back was confirmed.",
    "Dr. Sample was notified at 14:05.",
    "The effusion was discussed with Dr. Sample.",
    "FINDINGS WERE COMMUNICATED TO DR. SAMPLE AT 14:05.",
    "Ann Example, DO\nBoard Certified Radiologist\n03/14/2026",
    "I, Ann Example, MD, have personally reviewed the images and concur with the resident's report.",
    "The attending radiologist has reviewed the images and agrees with this report.",
    "*** Final Report ***\nSigned (Electronic Signature): Example, Ann MD",
    "END OF IMPRESSION",
    "*** End of report ***",
    "Finalized on 3/14/2026\nWORKSTATION ID: RAD-14",
    "This report was made with voice recognition software. Please excuse any typographical errors.",
    "Thank you for allowing us to take part in the care of this patient.",
    "If you have any questions, please call 555-0100.",
    "/s/ Ann Example",
    "/es/ ANN B EXAMPLE\nStaff Radiologist\n03/14/2026 10:22",
    "/S/\nAnn Example",
    "03/14/2026",
    "14-Mar-2026, 10:22 a.m.",
    "March 14, 2026 at 10:22 PM EDT",
    "2026-03-14T10:22:05\nABC/de\nSigned by Ann Example",
]


@pytest.mark.parametrize("gap", [" ", "\n", "\n\n"])
@pytest.mark.parametrize("sign_off", SIGN_OFFS)
def test_a_sign_off_leaves_the_target_under_its_own_role(sign_off, gap):
    for report in (
        RULES.parse(f"FINDINGS: {F}\nIMPRESSION: {I}{gap}{sign_off}"),
        RULES.parse_columns(F, I + gap + sign_off, ""),
    ):
        assert (report.findings, report.impression) == (F, I)
        assert "sign-off" in [section.role for section in report.sections]


FULL_LINE = "Small left effusion, which is new since the last study."


@pytest.mark.parametrize(
    "sign_off",
    [
        "Dr. Ann Example was notified of the critical results at 14:05 by telephone.",
        "DR. ANN EXAMPLE WAS NOTIFIED AT 14:05.",
        "Ann Example, MD was notified of these results at 14:05.",
        "I, Ann Example, MD, have personally reviewed the images and concur with the resident's report.",
        "CRITICAL RESULTS WERE CALLED TO NURSE BO SAMPLE AT 1405 HOURS.",
        "ELECTRONICALLY SIGNED BY ANN EXAMPLE, MD ON 03/14/2026.",
    ],
)
def test_a_sign_off_leaves_wherever_the_line_wraps(sign_off):
    for space in re.finditer(" ", sign_off):
        wrapped = f"{sign_off[: space.start()]}\n{sign_off[space.end() :]}"
        assert RULES.parse(f"FINDINGS: {F}\nIMPRESSION:\n{FULL_LINE} {wrapped}").impression == FULL_LINE, wrapped


@pytest.mark.parametrize("diagnosis", ["Hepatic Hemangioma", "HEPATIC HEMANGIOMA", "Hemangioma"])
@pytest.mark.parametrize(
    "sign_off",
    ["Ann Example, MD", "Dr. Example was notified at 14:05.", "Signed by Ann Example", "Made by voice recognition."],
)
def test_a_diagnosis_at_the_end_of_a_full_line_stays(diagnosis, sign_off):
    report = RULES.parse(f"FINDINGS: {F}\nIMPRESSION:\n{FULL_LINE} {diagnosis}\n{sign_off}")
    assert report.impression == f"{FULL_LINE} {diagnosis}"


@pytest.mark.parametrize(
    ("impression", "kept"),
    [
        ("1. Mass.\n2. Discussed with Dr. Sample at 14:05.\n3. Old granuloma.", "1. Mass. 3. Old granuloma."),
        ("1. Mass.\nDiscussed with: Dr Sample\n2. Old granuloma.", "1. Mass. 2. Old granuloma."),
        ("Mass. Findings discussed with Dr. Sample at 2 p.m. Surgery may help.", "Mass. Surgery may help."),
        ("MASS. FINDINGS DISCUSSED WITH DR. SAMPLE. HEPATIC HEMANGIOMA.", "MASS. HEPATIC HEMANGIOMA."),
        ("Tension pneumothorax, discussed with Dr. Sample at 14:05.", "Tension pneumothorax"),
        ("Sigmoid volvulus was communicated to Dr. Sample.", "Sigmoid volvulus"),
        ("Mass. Called to Dr. Sample; biopsy is advised.", "Mass. biopsy is advised."),
        ("No acute disease Dictated by: Bo Sample", "No acute disease"),
        ("Cirrhosis from hepatitis C. Signed by Bo Sample", "Cirrhosis from hepatitis C."),
        ("Hepatic Steatosis\nAnn Example, MD", "Hepatic Steatosis"),
        ("No acute disease /s/ Ann Example", "No acute disease"),
        ("No acute disease\nABC/de", "No acute disease"),
        ("Mass of 5 mm.\n\nAE/BS/cd\n10:22\n", "Mass of 5 mm."),
        ("Mass.\nABC:de", "Mass."),
        ("Stable since\n03/14/2026", "Stable since 03/14/2026"),
        ("Left breast cyst at\n10:00", "Left breast cyst at 10:00"),
        ("Two studies.\n03/14/2026\nNo change.", "Two studies. 03/14/2026 No change."),
        ("Clots.\nDVT/pe", "Clots. DVT/pe"),
        *(
            (text, text)
            for text in (
                "Mass. This should be discussed with the surgeons.",
                "Mass. As discussed above, the adrenal is bulky.",
                "Mass. Discussed with Dr. Sample, and a biopsy is recommended.",
                "I have reviewed the images and there is a new pneumothorax.",
                "Nodule. Further imaging as dictated by symptoms.",
                "Nodule. Review by a consultant chest physician.",
                "The fistula communicated with the bladder in 2019.",
                "Asymmetry on the CC view. CC and MLO views are blurred.",
                "Dr. Sample's drain lies in the pelvis.",
                "MALPOSITIONED LINE. DO NOT USE.",
                "MASS. FURTHER IMAGING AS DICTATED BY SYMPTOMS.",
                "Mass. I have reviewed the old CT, where the adrenal was bulky.",
                "Aspirated. 20 cc of pus came out.",
                "Tube position verified by injection.",
                "Adenopathy. DD: lymphoma, sarcoid.",
                "Cardiomegaly. CHF/pna",
                "Larger, cf. 03/14/2026",
                "MASS /S/ EDEMA",
            )
        ),
    ],
)
def test_clinical_sentences_stay(impression, kept):
    assert RULES.parse(f"FINDINGS: {F}\nIMPRESSION: {impression}").impression == kept
    assert RULES.parse_columns(F, impression, "").impression == kept


@pytest.mark.parametrize(
    "text",
    [
        "Nodules <5 mm and >2 mm, a<b and c>d, seen by <NAME>.",
        "A mass of ~3 cm (~ 30 mm), 3~4 cm from C3~C5. Size:~3 cm.",
        "Left, right,and middle, e.g., CT, 1,000 ml at C3,C4, i.e.,MRI.",
        "Ribs 1.,2.,3. are broken.",
        "T&A, R&D; L4\\L5, A&para-aortic node, 3_x_4.",
    ],
)
def test_plain_text_is_not_taken_for_markup(text):
    assert plain_text(text) == text


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        (
            "FINDINGS:,1. Left, right.,2. 1,000 ml, e.g., at C3,C4.",
            "FINDINGS:\n1. Left, right.\n2. 1,000 ml, e.g., at C3,C4.",
        ),
        (
            "1. Mass of ~3 cm.~2. Cyst, 3~4 mm, \\R\\2 ml \\T\\ more.",
            "1. Mass of ~3 cm.\n2. Cyst, 3~4 mm, ~2 ml & more.",
        ),
        ("<b>Cyst</b> <5 mm, &gt;2 mm<br>\nseen by <NAME>", "Cyst <5 mm, >2 mm\nseen by <NAME>"),
        ("{\\rtf1 45\\'b0, \\u8805?3 \\u-10179?\\u-8704?}", "45°, ≥3 😀"),
        ("{\\rtf1 \\u99999999 FINDINGS}", ""),
    ],
)
def test_markup_is_decoded_and_the_text_in_it_kept(text, plain):
    assert plain_text(text) == plain


@pytest.mark.parametrize(
    ("text", "findings"),
    [
        (
            "A bleed in the frontal lobe.\n\nOrbits: Normal.\n\nIMPRESSION: Bleed.",
            "A bleed in the frontal lobe. Orbits: Normal.",
        ),
        ("COMPARISON: None.\n\nROTATOR CUFF: Torn.\n\nIMPRESSION: Tear.", "ROTATOR CUFF: Torn."),
        ("FINDINGS: No bleed.\nSINUSES: Clear.\nIMPRESSION: Normal.", "No bleed. SINUSES: Clear."),
        ("No bleed.\n\nSINUSES: Clear.\n\nIMPRESSION: Normal.", "No bleed. SINUSES: Clear."),
        ("HISTORY: Cough.\n\nCHEST: The lungs are clear.\n\nIMPRESSION: Normal.", "The lungs are clear."),
        ("FINDINGS: Clear lungs\nimpression: normal", "Clear lungs"),
        ("FINDINGS: A posterior\nimpression: vascular.\nIMPRESSION: Ring.", "A posterior impression: vascular."),
        ("HISTORY: Cough.\nKnown lung mass.\nIMPRESSION: Mass.", ""),
        ("TECHNIQUE: Thin slices.\n\nNo contrast was administered.\n\nIMPRESSION: Mass.", ""),
        ("COMPARISON: CT of 1/2/2020.\n\nMRI of 3/4/2021.\n\nIMPRESSION: Mass.", ""),
        ("CT of the head without contrast.\n\nIMPRESSION: Mass.", ""),
    ],
)
def test_findings_need_no_header_but_other_text_is_not_taken_for_them(text, findings):
    report = RULES.parse(text)
    assert (report.findings, report.drop_reason) == (findings, None if findings else "no_findings")


def test_published_benchmarks_keep_their_reading():
    text = "FINDINGS: No bleed.\nSINUSES: Clear.\nIMPRESSION: Normal.\n/s/ Ann Example\n03/14/2026"
    report = RULES.parse(text, by_headers_alone=True)
    assert (report.findings, report.impression) == ("No bleed. Clear.", "Normal. /s/ Ann Example 03/14/2026")


def test_a_hospital_adds_its_own_sign_offs():
    rules = write("ours.toml", 'schema_version = 1\n[headers.sign_offs]\nsignatures = ["Ärztlich freigegeben"]\n')
    text = "FINDINGS: Frei.\nIMPRESSION: Unauffällig. Ärztlich freigegeben am 14.03.2026"
    assert radbench.explain_sections(text, section_map=rules).impression == "Unauffällig."
    assert Recipe("clean", [rules]).rules_hash != RULES.rules_hash


@pytest.mark.parametrize(
    "unit",
    [
        "~",
        ":,",
        "<p ",
        "<!--",
        "\\X0",
        "&a",
        "signed ",
        "Dr. ",
        "Signed.\n",
        "a\n",
        "\nADDENDUM:",
        "\nA:",
        "x Findings:",
        "\n10:22",
        " /s/",
    ],
)
def test_the_longest_export_is_parsed_whatever_it_repeats(unit):
    text = f"FINDINGS: {F} IMPRESSION: {I} " + unit * (limits.REPORT_CHARACTERS // len(unit))
    assert RULES.parse(text).impression.startswith(I)


@pytest.mark.parametrize("unit", ["\\f1\\fcharset0 ", "\\f1 ", '{\\field{\\*\\fldinst{HYPERLINK "a"'])
def test_broken_rtf_is_dropped_whatever_it_repeats(unit):
    assert RULES.parse("{\\rtf1{\\fonttbl" + unit * 5000).drop_reason == "no_impression"


def test_every_report_of_a_hospitals_export_is_kept_as_it_truly_reads(shared):
    radbench.build_dataset(reports=shared / "faults/hospital.csv")
    built = {
        (row.findings, re.sub(r"(?<!\S)\d\. ", "", row.impression), row.id.rpartition(":")[2])
        for row in radbench.load_dataset("hospital").itertuples()
    }
    truth = map(json.loads, (shared / "faults/hospital-truth.jsonl").read_text().splitlines())
    assert built == {(each["findings"], " ".join(each["impression"]), each["id"]) for each in truth}
    assert len(built) == 60
