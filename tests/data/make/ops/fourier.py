"""Fourier transforms. A file named signal.py would hide Python's module of that name."""

import numpy as np
import tensorflow as tf
from cases import Cases, normal, unchecked

raw = tf.raw_ops
SHAPES = {"": [(1,), (2, 8), (7,), (2, 12), (67,)], "2D": [(2, 4, 3)], "3D": [(3, 2, 5)]}
PRECISIONS = ((np.float32, np.complex64), (np.float64, np.complex128))


def in_parts() -> tf.Tensor:
    signal = raw.StatelessRandomNormal(shape=[40, 400], seed=[1, 2], dtype=tf.float64)
    spectrum = raw.RFFT(input=signal, fft_length=[400], Tcomplex=tf.complex128)
    return tf.matmul(spectrum, normal(201, 1, dtype=np.complex128))


with Cases(__file__) as cases:
    for real, whole in PRECISIONS:
        atol = 100 * float(np.finfo(real).eps)
        for suffix, shapes in SHAPES.items():
            for shape in shapes:
                about, lengths = f"{real.__name__} {shape}", shape[-int(suffix[:1] or 1) :]
                values = normal(*shape, dtype=whole)
                cases.op(f"FFT{suffix}", about, input=values, atol=atol)
                cases.op(f"IFFT{suffix}", about, input=values, atol=atol)
                given = {"fft_length": lengths, "atol": atol}
                cases.op(f"RFFT{suffix}", about, input=values.real, Tcomplex=whole, **given)
                cases.op(f"IRFFT{suffix}", about, input=values, Treal=real, **given)
    cases.add("RFFT in parts", in_parts, atol=1e-10)
    cases.op("RFFT2D", "of a corner", input=normal(4, 5), fft_length=[3, 4])
    cases.op("IRFFT2D", "of a corner", input=normal(4, 5, dtype=np.complex64), fft_length=[3, 4])
    cases.op("RFFT", "of NaN", input=[[1, np.nan], [1, 2]], fft_length=[2])
    cases.op("IRFFT", "of Inf", input=np.complex64([np.inf, 1, 2]), fft_length=[4])
    cases.op("FFT", "of nothing", input=normal(2, 0, dtype=np.complex64))
    cases.op("RFFT", "of no signals", input=normal(0, 4), fft_length=[4])
    cases.op("RFFT", "of no length", input=normal(2, 0), fft_length=[0])
    cases.add(
        "RFFT of too little",
        lambda: raw.RFFT(input=normal(3), fft_length=[4]),
        refusal="at least [4]",
    )
    cases.add(
        "FFT2D of a vector",
        lambda: raw.FFT2D(input=unchecked(normal(3, dtype=np.complex64))),
        refusal="at least 2 axes",
    )
