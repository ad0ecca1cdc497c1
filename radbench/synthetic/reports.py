"""Invented reports. No patient is behind any of them.

A study is a set of abnormalities. Its findings describe each in one of several ways, among sentences about what is
normal, and its impression names them. So copying, recalling a similar report and reading all score differently.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Abnormality(NamedTuple):
    present: Sequence[str]
    absent: Sequence[str]
    impression: str


class Study(NamedTuple):
    background: str
    findings: str
    impression: str


@dataclass(frozen=True)
class Anatomy:
    abnormalities: Sequence[Abnormality]
    normal: Sequence[str]
    all_clear: Sequence[str]
    reasons: Sequence[str]


def _abnormality(present: str, absent: str, impression: str) -> Abnormality:
    return Abnormality(present.split("|"), absent.split("|"), impression)


CHEST = Anatomy(
    [
        _abnormality(
            "The heart shows {degree} enlargement.|There is {degree} cardiomegaly.",
            "The heart is normal in size.|Heart size is normal.",
            "{Degree} cardiomegaly.",
        ),
        _abnormality(
            "A {size} effusion blunts the {side} costophrenic angle.|There is a {size} {side} pleural effusion.",
            "There is no pleural effusion.|Both costophrenic angles are sharp.",
            "{Size} {side} pleural effusion.",
        ),
        _abnormality(
            "Consolidation fills part of the {side} lower lobe.|There is dense consolidation at the {side} base.",
            "No consolidation is seen.|Both lungs are well aerated.",
            "{Side} lower lobe pneumonia.",
        ),
        _abnormality(
            "A {mm} mm nodule lies in the {side} upper lobe.|The {side} apex holds a nodule of {mm} mm.",
            "No nodule is found.|",
            "{Side} upper lobe nodule, for follow-up.",
        ),
        _abnormality(
            "A {size} pneumothorax is seen on the {side}.|There is a {size} {side} apical pneumothorax.",
            "There is no pneumothorax.|No pneumothorax is seen.",
            "{Size} {side} pneumothorax.",
        ),
    ],
    [
        "The mediastinum is normal in width.",
        "The ribs are intact.",
        "The trachea is central.",
        "The hila are symmetric.",
    ],
    ["No acute disease in the chest.", "No acute disease in the chest.", "Normal study of the chest."],
    ["cough", "fever", "chest pain", "shortness of breath"],
)
HEAD = Anatomy(
    [
        _abnormality(
            "A {mm} mm subdural collection covers the {side} convexity.|There is {side} subdural blood, {mm} mm deep.",
            "There is no hemorrhage.|No blood is seen around the brain.",
            "{Side} subdural hematoma.",
        ),
        _abnormality(
            "A {size} wedge of the {side} parietal lobe is swollen.|"
            "Grey and white matter blur in a {size} {side} area.",
            "Grey and white matter are distinct.|No infarct is seen.",
            "{Size} {side} infarct.",
        ),
        _abnormality(
            "The ventricles show {degree} dilatation.|There is {degree} widening of the ventricles.",
            "The ventricles are normal in size.|",
            "{Degree} hydrocephalus.",
        ),
    ],
    ["The midline is not shifted.", "The skull is intact.", "The mastoid cells are aerated.", "The cisterns are open."],
    ["No acute abnormality of the brain.", "No acute abnormality of the brain.", "Normal study of the head."],
    ["a fall", "headache", "confusion", "weakness"],
)
ABDOMEN = Anatomy(
    [
        _abnormality(
            "A {mm} mm stone lies in the {side} ureter.|The {side} ureter is blocked by a stone of {mm} mm.",
            "No urinary stone is found.|Both kidneys drain freely.",
            "{Side} ureteric stone.",
        ),
        _abnormality(
            "A {size} amount of free fluid surrounds the liver.|There is a {size} volume of fluid in the pelvis.",
            "There is no free fluid.|",
            "{Size} ascites.",
        ),
        _abnormality(
            "The fat around the sigmoid colon shows {degree} stranding.|"
            "There is {degree} thickening of the sigmoid colon.",
            "The bowel is normal in caliber.|The colon is unremarkable.",
            "{Degree} diverticulitis.",
        ),
    ],
    ["The spleen is normal in size.", "The pancreas is unremarkable.", "The aorta is not dilated."],
    ["No cause for the pain is found.", "No cause for the pain is found.", "Normal study of the abdomen."],
    ["pain", "vomiting", "fever", "weight loss"],
)
SPINE = Anatomy(
    [
        _abnormality(
            "A disc bulges {mm} mm to the {side}.|There is a {side} disc protrusion of {mm} mm.",
            "The discs are normal in height.|No disc protrudes.",
            "{Side} disc herniation.",
        ),
        _abnormality(
            "One vertebra shows {degree} loss of height.|There is {degree} wedging of a vertebral body.",
            "No vertebra has lost height.|",
            "{Degree} compression fracture.",
        ),
    ],
    ["Alignment is normal.", "The canal is wide.", "The facet joints are intact."],
    ["No acute abnormality of the spine.", "Normal study of the spine."],
    ["back pain", "a fall", "numbness"],
)
NECK = Anatomy(
    [
        _abnormality(
            "A {side} lymph node measures {mm} mm.|There is a node of {mm} mm below the {side} jaw.",
            "No node is enlarged.|",
            "Enlarged {side} lymph node.",
        ),
        _abnormality(
            "The {side} maxillary sinus has {degree} mucosal thickening.|"
            "There is {degree} {side} maxillary thickening.",
            "The sinuses are aerated.|The sinuses hold no fluid.",
            "{Degree} {side} sinusitis.",
        ),
    ],
    ["The airway is open.", "The thyroid is unremarkable.", "The salivary glands are symmetric."],
    ["No mass or collection is found.", "Normal study of the face and neck."],
    ["swelling", "facial pain", "fever"],
)
ANATOMIES = {
    "chest": CHEST, "head": HEAD, "abdomen": ABDOMEN, "pelvis": ABDOMEN, "abdomen-pelvis": ABDOMEN, "spine": SPINE,
    "neck": NECK, "sinus": NECK,
}  # fmt: skip


def invent_study(rng: random.Random, anatomy: str = "chest") -> Study:
    parts = ANATOMIES[anatomy]
    sentences, conclusions = rng.sample(parts.normal, rng.randint(1, 2)), []
    for abnormality in parts.abnormalities:
        if rng.random() < 0.9 / len(parts.abnormalities):
            details = _details(rng)
            sentences.append(rng.choice(abnormality.present).format(**details))
            conclusions.append(abnormality.impression.format(**details))
        else:
            sentences.append(rng.choice(abnormality.absent))
    rng.shuffle(sentences)
    return Study(
        f"An invented patient of {rng.randint(20, 89)}, with {rng.choice(parts.reasons)}.",
        " ".join(filter(None, sentences)),
        " ".join(conclusions) or rng.choice(parts.all_clear),
    )


def _details(rng: random.Random) -> dict[str, str]:
    words = {
        "side": rng.choice(["left", "right"]),
        "size": rng.choice(["small", "large"]),
        "degree": rng.choice(["mild", "severe"]),
    }
    return words | {name.title(): word.title() for name, word in words.items()} | {"mm": str(rng.randint(4, 19))}
