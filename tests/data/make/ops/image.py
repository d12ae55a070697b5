"""Resizing, cropping, warping, colours and the suppression of boxes."""

from typing import Any

import numpy as np
import tensorflow as tf
from cases import Cases, normal, spoiled, unchecked

raw = tf.raw_ops
ALIGNMENTS = ({}, {"align_corners": True}, {"half_pixel_centers": True})
KERNELS = "lanczos1 lanczos3 lanczos5 gaussian box triangle keyscubic mitchellcubic".split()
ROUNDING = {"rtol": 1e-5, "atol": 5e-6}


def fractions(*shape: int) -> np.ndarray:
    return np.abs(normal(*shape)) % 1


def resized(method: str, x: np.ndarray, size: list[int], **attrs: Any) -> list[tf.Tensor]:
    y = getattr(raw, f"Resize{method}")(images=x, size=size, **attrs)
    original = {"size": x.shape[1:3]} if method == "NearestNeighbor" else {"original_image": x}
    return [y, getattr(raw, f"Resize{method}Grad")(grads=y, **original, **attrs)]


def scaled(x: np.ndarray, **attrs: Any) -> list[tf.Tensor]:
    attrs.update(scale=[0.4, 1.7], translation=[0.3, -1.5])
    y = raw.ScaleAndTranslate(images=x, size=[4, 6], **attrs)
    return [y, raw.ScaleAndTranslateGrad(grads=y, original_image=x, **attrs)]


def cropped(x: np.ndarray, size: list[int], method: str) -> list[tf.Tensor]:
    boxes = np.float32([[0, 0, 1, 1], [0.9, 0.2, 0.1, 0.7], [-0.3, 0.4, 0.6, 1.2]])
    attrs = {"boxes": boxes, "box_ind": [1, 0, 1]}
    y = raw.CropAndResize(image=x, crop_size=size, method=method, extrapolation_value=7, **attrs)
    attrs["grads"] = normal(*y.shape)
    return [
        y,
        raw.CropAndResizeGradImage(image_size=x.shape, T=tf.float32, method=method, **attrs),
        raw.CropAndResizeGradBoxes(image=x, **attrs),
    ]


def projected(x: np.ndarray, **attrs: Any) -> list[tf.Tensor]:
    maps = np.float32([[2.3, -1.4, -4, 1.6, 2.1, -7, 0, 0], [1, 0.2, 0.5, 0, 1, -1, -0.25, 0.1]])
    attrs.update(images=x, output_shape=[4, 6])
    return [
        raw.ImageProjectiveTransformV2(transforms=maps[:1], **attrs),
        raw.ImageProjectiveTransformV3(transforms=maps, fill_value=2.5, **attrs),
    ]


def suppressed(count: int, most: int) -> list[Any]:
    given = {"boxes": fractions(count, 4), "scores": normal(count).round(1)}
    given.update(max_output_size=most, iou_threshold=0.2)
    scored = {**given, "score_threshold": -0.5}
    return [
        raw.NonMaxSuppression(**given),
        raw.NonMaxSuppressionV2(**given),
        raw.NonMaxSuppressionV3(**scored),
        raw.NonMaxSuppressionV4(**scored, pad_to_max_output_size=True),
        raw.NonMaxSuppressionV5(**scored, soft_nms_sigma=0.0),
        raw.NonMaxSuppressionV5(**given, score_threshold=0.1, soft_nms_sigma=0.3),
    ]


with Cases(__file__) as cases:
    for method in ("NearestNeighbor", "Bilinear", "Bicubic"):
        for attrs in ALIGNMENTS:
            x = normal(2, 5, 3, 2)
            cases.add(
                f"Resize{method} {' '.join(attrs)}",
                lambda m=method, x=x, a=attrs: [resized(m, x, s, **a) for s in ([3, 7], [1, 2])],
                **ROUNDING,
            )
        x = spoiled(1, 7, 8, 1)
        cases.add(
            f"Resize{method} of NaN",
            lambda m=method, x=x: [resized(m, x, size) for size in ([7, 8], [9, 4])],
            **ROUNDING,
        )
        x = normal(1, 2, 3, 1, dtype=np.float64)
        cases.add(
            f"Resize{method} float64", lambda m=method, x=x: resized(m, x, [3, 2]), **ROUNDING
        )
        cases.op(f"Resize{method}", "uint8", images=normal(1, 2, 2, 3, dtype="u1"), size=[3, 3])
        cases.op(f"Resize{method}", "of no images", images=normal(0, 2, 2, 3), size=[3, 3])
    for attrs in ALIGNMENTS[:2]:
        cases.op("ResizeArea", images=normal(2, 7, 3, 2), size=[3, 5], **attrs)
    cases.op("ResizeArea", "of NaN", images=spoiled(1, 6, 6, 1), size=[3, 4])
    cases.add(
        "ResizeBilinear to nothing",
        lambda: raw.ResizeBilinear(images=normal(1, 2, 2, 1), size=unchecked([0, 2])),
        refusal="positive height and width",
    )
    for kernel in KERNELS:
        x = normal(1, 9, 5, 1)
        cases.add(
            f"ScaleAndTranslate {kernel}",
            lambda k=kernel, x=x: [scaled(x, kernel_type=k, antialias=a) for a in (True, False)],
            **ROUNDING,
        )
    cases.add(
        "ScaleAndTranslate of NaN",
        lambda: scaled(spoiled(2, 9, 5, 2), kernel_type="triangle")[0],
        **ROUNDING,
    )

    for method in ("bilinear", "nearest"):
        cases.add(
            f"CropAndResize {method}",
            lambda m=method: [cropped(normal(2, 4, 5, 2), size, m) for size in ([3, 4], [1, 2])],
            **ROUNDING,
        )
    cases.add("CropAndResize of NaN", lambda: cropped(spoiled(2, 4, 5, 1), [4, 3], "bilinear")[0])
    cases.op(
        "CropAndResize",
        "of a missing image",
        image=normal(1, 2, 2, 1),
        boxes=fractions(1, 4),
        box_ind=[1],
        crop_size=[2, 2],
        refusal="there is no image 1",
    )
    for way in ("NEAREST", "BILINEAR"):
        for mode in ("CONSTANT", "REFLECT", "WRAP", "NEAREST"):
            cases.add(
                f"ImageProjectiveTransform {way} {mode}",
                lambda w=way, m=mode: projected(normal(2, 3, 4, 2), interpolation=w, fill_mode=m),
            )
        for x in (normal(2, 3, 4, 1, dtype="u1"), spoiled(2, 3, 4, 1, dtype="f8")):
            cases.add(
                f"ImageProjectiveTransform {way} {x.dtype}",
                lambda w=way, x=x: projected(x, interpolation=w),
            )

    colours = np.concatenate([fractions(20, 3), normal(6, 3), np.eye(3), [[0] * 3, [0.5] * 3]])
    for dtype in (np.float32, np.float64):
        cases.op("RGBToHSV", dtype.__name__, images=colours.astype(dtype))
        cases.op("HSVToRGB", dtype.__name__, images=colours.astype(dtype))
    colours = np.float32([colours])
    for amount in (-0.7, 0.3):
        cases.op("AdjustHue", images=colours, delta=amount, **ROUNDING)
        cases.op("AdjustSaturation", images=colours, scale=1 + amount, **ROUNDING)
    cases.op("AdjustContrastv2", images=normal(2, 3, 2, 4), contrast_factor=1.5)
    cases.op("AdjustContrastv2", "of NaN", images=spoiled(3, 1, 2, 2), contrast_factor=0.5)
    cases.op("RGBToHSV", "of nothing", images=normal(0, 3))
    cases.add(
        "HSVToRGB of two channels",
        lambda: raw.HSVToRGB(images=unchecked(normal(2, 2))),
        refusal="3 channels",
    )

    for count, most in ((40, 30), (40, 3), (0, 2)):
        cases.add(f"NonMaxSuppression of {count}", lambda c=count, m=most: suppressed(c, m))
    cases.op(
        "NonMaxSuppressionV2",
        "of NaN",
        boxes=fractions(6, 4),
        scores=spoiled(6),
        max_output_size=6,
        iou_threshold=1.0,
    )
    for kinds in (1, 3):
        cases.op(
            "CombinedNonMaxSuppression",
            f"with {kinds} kinds of boxes",
            boxes=fractions(2, 8, kinds, 4) * 1.2,
            scores=normal(2, 8, 3),
            max_output_size_per_class=3,
            max_total_size=4 * kinds + 3,
            iou_threshold=0.2,
            score_threshold=0.0,
            pad_per_class=kinds > 1,
            clip_boxes=kinds > 1,
        )
    cases.op("ResizeArea", "of one row", images=normal(1, 1, 5, 1), size=[3, 2], align_corners=True)
