import logging
import os
import shutil
import struct
import zlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import torchvision
import transformers
from PIL import Image

from radbench import RadbenchWarning
from radbench.core.cache import file_identity
from radbench.core.files import digest
from radbench.models.features import pixels
from radbench.models.features.backbones import BackboneSettings, backbone_for
from radbench.models.features.feature_store import FeatureStore
from radbench.models.features.pixels import read_pixels
from tests.helpers import TINY_BACKBONE, files_limited_to, refused, write

GREY = (np.add.outer(np.arange(96), np.arange(64)) * 1.6).astype(np.uint8)


@pytest.fixture
def images(image_data):
    return [
        shutil.copy(path, f"{number}.jpg") for number, path in enumerate(sorted(image_data.parent.rglob("*.jpg"))[:20])
    ]


def store(**settings):
    return FeatureStore(BackboneSettings(**TINY_BACKBONE | {"features": "features"} | settings))


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("grey.jpg", Image.fromarray(GREY)),
        ("colour.jpg", Image.fromarray(GREY).convert("RGB")),
        ("alpha.png", Image.fromarray(GREY).convert("RGBA")),
        ("palette.png", Image.fromarray(GREY).convert("P")),
        ("16-bit.png", Image.fromarray(GREY.astype(np.uint16) * 257)),
        ("12-bit.png", Image.fromarray(GREY.astype(np.uint16) * 16)),
        ("large.jpg", Image.fromarray(GREY).resize((2048, 3072), Image.Resampling.BILINEAR)),
    ],
)
def test_every_kind_of_file_gives_the_same_pixels(name, image):
    Image.fromarray(GREY).save("plain.png")
    image.save(name)
    assert read_pixels(name, 32) == pytest.approx(read_pixels("plain.png", 32), abs=0.02)


def write_deep_png(name, channels):
    """By hand, since Pillow writes no 16-bit colour."""
    values = np.stack(channels, axis=2).astype(">u2")
    header = struct.pack(">IIBBBBB", *values.shape[1::-1], 16, {1: 0, 2: 4, 3: 2, 4: 6}[len(channels)], 0, 0, 0)
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(b"".join(b"\0" + row.tobytes() for row in values)), b"IEND"]
    framed = (struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each)) for each in chunks)
    Path(name).write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


@pytest.mark.parametrize("bits", [8, 10, 12, 13, 15, 16])
@pytest.mark.parametrize("marker", [[], [65535], [65535, 65535, 41000, 9000]], ids=["plain", "marked", "smoothed"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_any_depth_in_a_16_bit_file_gives_the_same_pixels(bits, marker, channels):
    Image.fromarray(GREY).save("plain.png")
    values = (GREY / 255 * (2**bits - 1)).round()
    values[0, : len(marker)] = marker  # in the part that is cropped away
    colours = 3 if channels > 2 else 1
    write_deep_png("deep.png", [values] * colours + [np.full_like(values, 65535)] * (channels - colours))
    assert np.abs(read_pixels("deep.png", 32) - read_pixels("plain.png", 32)).max() < 0.01


def test_densenet_features_equal_a_plain_torchvision_pass(images):
    torch.manual_seed(1)
    network = torchvision.models.densenet121().eval()
    torch.save(
        {
            "state_dict": {
                f"module.{name.replace('norm1', 'norm.1')}": tensor for name, tensor in network.state_dict().items()
            }
        },
        "densenet.pth",
    )
    Image.open(images[0]).resize((701, 560)).save("image.jpg")
    Image.open(images[0]).resize((256, 256)).save("square.png")
    steps = torchvision.transforms
    normalize = steps.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    prepare = steps.Compose([steps.Resize(256), steps.CenterCrop(256), steps.ToTensor(), normalize])
    wide, square = (prepare(Image.open(name).convert("RGB"))[None] for name in ("image.jpg", "square.png"))

    ours = features_from("densenet.pth", ["image.jpg"], image_size=256)
    assert ours.shape == (1, 64, 1024) and list(dict(network.features.named_children()))[-1] == "norm5"
    assert torch.allclose(ours, network.features[:-1](wide).flatten(2).transpose(1, 2), atol=1e-5)
    normed = features_from("densenet.pth", ["square.png"], image_size=256, final_norm=True)
    assert torch.allclose(network.classifier(normed.mean(1)), network(square), atol=1e-5)


def test_features_in_bf16_are_close_to_the_exact_ones_and_stored_apart(images):
    exact, quick = store(), store(backbone_precision="bf16")
    wanted, found = (each.read(each.rows_for(images[:2])) for each in (exact, quick))
    assert exact.folder != quick.folder
    assert 0 < (found - wanted).norm() < 0.05 * wanted.norm()


def test_other_backbones_give_a_grid():
    config = transformers.ViTConfig(
        hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=16, image_size=32, patch_size=8
    )
    transformers.ViTModel(config).save_pretrained("vit")
    shapes = [backbone_for(BackboneSettings(name, 128)).shape for name in ("random:resnet18", "vit")]
    assert shapes == [(16, 512), (64, 16)]


def tiny_backbone(kind, seed=0):
    torch.manual_seed(seed)
    sizes = {
        "vit": {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16},
        "resnet": {"embedding_size": 8, "hidden_sizes": [8, 8], "depths": [1, 1]},
    }
    return transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **sizes[kind]))


def features_from(backbone, images, **settings):
    features = store(backbone=backbone, **settings)
    return features.read(features.rows_for(images[:2]))


@pytest.mark.parametrize("kind", ["vit", "resnet"])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_a_backbone_of_half_precision_runs_as_float32(kind, dtype, images):
    network = tiny_backbone(kind).to(dtype)
    network.save_pretrained("half")
    network.float().save_pretrained("full")
    half = features_from("half", images)
    shutil.rmtree("features")
    assert torch.equal(half, features_from("full", images))


@pytest.mark.parametrize("form", ["{}", "squeezenet1_1:{}.pth"])
def test_a_backbone_that_was_overwritten_is_read_again(form, images):
    def save(name, seed):
        tiny_backbone("resnet", seed).save_pretrained(name)
        torch.save(torchvision.models.squeezenet1_1().state_dict(), f"{name}.pth")
        return form.format(name)

    expected, old = features_from(save("other", 1), images), features_from(save("mine", 0), images)
    assert torch.equal(features_from(save("mine", 1), images), expected) and not torch.equal(old, expected)


def test_the_mapped_features_are_never_cut(images, monkeypatch):
    reader = store()
    expected = reader.read(reader.rows_for(images[:8]))
    with (reader.folder / "features.bin").open("ab") as file:
        file.write(b"a torn row")
    cut, truncate = [], os.truncate
    monkeypatch.setattr(os, "truncate", lambda path, size: cut.append(path.name) or truncate(path, size))
    writer, fresh = store(), store(features="fresh")
    assert torch.equal(writer.read(writer.rows_for(images)), fresh.read(fresh.rows_for(images)))
    assert "features.bin" not in cut and torch.equal(reader.read(range(8)), expected)


def test_random_weights_are_never_a_fallback(monkeypatch):
    def offline(*arguments, **options):
        raise OSError

    monkeypatch.setattr(torchvision.models._api, "load_state_dict_from_url", offline)
    with refused("Cannot download the ImageNet weights.*random:densenet121"):
        FeatureStore(BackboneSettings())
    with refused("no file missing.pth"):
        FeatureStore(BackboneSettings("missing.pth"))


def test_the_store_resumes_and_follows_its_images_and_weights(images, monkeypatch, caplog):
    whole = store(features="whole")
    with caplog.at_level(logging.INFO, "radbench"):
        expected = whole.read(whole.rows_for(images))
    assert "20 images need 0.4 MB" in caplog.text
    with refused("disk is full"), files_limited_to(200_000):
        store().rows_for(images)
    read = []
    monkeypatch.setattr(pixels, "read_pixels", lambda path, **how: read.append(path) or read_pixels(path, **how))
    again = store()
    assert torch.equal(again.read(again.rows_for(images)), expected) and sorted(read) == sorted(images[8:])
    os.replace(shutil.copy(images[1], "copy"), images[0])  # noqa: PTH105
    assert torch.allclose(again.read(again.rows_for(images[:1])), expected[1], atol=1e-5)
    other = store(backbone="random:resnet18")
    direct = other.backbone.features(torch.from_numpy(read_pixels(images[2], 64))[None])
    assert torch.allclose(other.read(other.rows_for(images[2:3])), direct, atol=1e-5)
    assert torch.equal(again.read(again.rows_for(images[2:3])), expected[2:3])


def test_other_pixels_or_layers_have_a_store_of_their_own():
    others = [{}, {"resize": "squash"}, {"final_norm": True}]
    assert len({store(backbone="random:densenet121", image_size=32, **each).folder for each in others}) == 3


def test_features_that_overflow_are_refused(images):
    network = torchvision.models.squeezenet1_1()
    network.features[-1].expand1x1.bias.data += 1e5
    torch.save(network.state_dict(), "loud.pth")
    with refused("too large for 16 bits"):
        features_from("squeezenet1_1:loud.pth", images, feature_bits=16)
    assert features_from("squeezenet1_1:loud.pth", images).max() > 65504


def test_moved_images_keep_their_rows(images):
    first = store()
    rows, size = first.rows_for(images[:3]), (first.folder / "features.bin").stat().st_size
    Path("node").mkdir()
    assert store().rows_for([shutil.copy(image, "node") for image in images[:3]]) == rows
    assert (first.folder / "features.bin").stat().st_size == size


def test_rows_that_are_known_by_their_path_serve_unless_they_were_misread(images):
    write_deep_png("deep.png", [GREY])
    first, paths = store(), [images[0], "deep.png"]
    first.rows_for(paths)
    (first.folder / "index.txt").write_text("".join(f"{digest(file_identity(Path(path)))}\n" for path in paths))
    assert store().rows_for(paths) == [0, 2]


def test_a_read_only_store_is_read_and_the_cache_takes_new_images(images, monkeypatch, empty_cache):
    def state():
        return {path: path.stat().st_mtime_ns for path in Path("features").rglob("*")}

    store().rows_for(images[:2])
    whole, before = store(features="whole"), state()
    expected = whole.read(whole.rows_for(images[:3]))
    monkeypatch.setattr(os, "access", lambda path, mode: "features" not in Path(path).parts[:1])  # modes bind no root
    reader = store()
    assert reader.rows_for(images[:2]) == [0, 1]
    with pytest.warns(RadbenchWarning, match="read-only and lacks 1 image"):
        assert torch.allclose(reader.read(reader.rows_for(images[2::-1])), expected.flip(0), atol=1e-5)
    assert state() == before


def test_too_little_disk_or_a_bad_image_is_told(images, monkeypatch):
    with refused("Cannot read the image bad.png"):
        store().rows_for([str(write("bad.png", "text"))])
    with refused("1 image cannot be found"):
        store().rows_for(["gone.png"])
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1000))
    with refused('need 0.4 MB.*"features": "DIR"'):
        store().rows_for(images)
