"""The narrow formats by search in tables of their values, sharing no code with the product."""

import numpy as np
import torch

from hipdnn_py import DataType
from tests.support.memory import DEVICE

FP4, INT4, E8M0 = DataType.FP4_E2M1, DataType.INT4, DataType.FP8_E8M0
E4M3, E5M2 = DataType.FP8_E4M3, DataType.FP8_E5M2
E4M3_FNUZ, E5M2_FNUZ = DataType.FP8_E4M3_FNUZ, DataType.FP8_E5M2_FNUZ


def _minifloats(exponent_bits, mantissa_bits, not_finite=()):
    """The value of every code."""
    exponent, mantissa = np.divmod(
        np.arange(2 ** (exponent_bits + mantissa_bits)), 2**mantissa_bits
    )
    bias = 2 ** (exponent_bits - 1) - 1
    sizes = ((exponent > 0) + mantissa / 2**mantissa_bits) * 2.0 ** (np.maximum(exponent, 1) - bias)
    sizes[len(sizes) - len(not_finite) :] = not_finite
    return np.concatenate([sizes, -sizes])


def _fnuz(exponent_bits, mantissa_bits):
    """The bias is one more, and NaN takes the place of the negative zero."""
    return np.where(np.arange(256) == 128, np.nan, _minifloats(exponent_bits, mantissa_bits) / 2)


VALUES = {
    E4M3_FNUZ: _fnuz(4, 3),
    E5M2_FNUZ: _fnuz(5, 2),
    FP4: _minifloats(2, 1),
    E4M3: _minifloats(4, 3, [np.nan]),
    E5M2: _minifloats(5, 2, [np.inf, np.nan, np.nan, np.nan]),
    E8M0: np.append(2.0 ** np.arange(-127, 128), np.nan),
    INT4: np.array([*range(8), *range(-8, 0)], float),
    DataType.INT8: np.array([*range(128), *range(-128, 0)], float),
}
TORCH_TYPES = {
    E4M3_FNUZ: torch.float8_e4m3fnuz,
    E5M2_FNUZ: torch.float8_e5m2fnuz,
    E4M3: torch.float8_e4m3fn,
    E5M2: torch.float8_e5m2,
    E8M0: torch.float8_e8m0fnu,
    DataType.INT8: torch.int8,
}


def sizes_of(data_type):
    """The finite values from zero up. Each one's index is its code."""
    sizes = VALUES[data_type][: None if data_type is E8M0 else len(VALUES[data_type]) // 2]
    return sizes[np.isfinite(sizes)]


def nearest_codes(values, data_type):
    sizes = sizes_of(data_type)
    above = np.clip(np.searchsorted(sizes, np.abs(values)), 1, len(sizes) - 1)
    past_middle = np.abs(values) - (sizes[above - 1] + sizes[above]) / 2
    codes = above - ((past_middle < 0) | ((past_middle == 0) & (above % 2 == 1)))
    if data_type in (INT4, DataType.INT8):
        return np.where(values < 0, -codes, codes) % len(VALUES[data_type])
    has_sign = np.signbit(values) & ((codes > 0) | (data_type not in (E4M3_FNUZ, E5M2_FNUZ)))
    return codes + has_sign * len(VALUES[data_type]) // 2


def quantize(x, axis, block_size, value_type, scale_type, round_down=False):
    """The codes of the values and of the unpadded scales, from a float32 array."""
    x, largest = np.moveaxis(x, axis, -1), sizes_of(value_type)[-1]
    starts, allowed = np.arange(0, x.shape[-1], block_size), sizes_of(scale_type)
    amax = np.maximum.reduceat(np.abs(x), starts, -1)
    with np.errstate(all="ignore"):
        if round_down:
            wanted = 2.0 ** (np.floor(np.log2(amax.astype(float))) - np.floor(np.log2(largest)))
        else:
            wanted = amax.astype(float if scale_type is E8M0 else np.float32) / np.float32(largest)
        scale_codes = np.minimum(np.searchsorted(allowed, wanted), len(allowed) - 1)
        scale_codes[~np.isfinite(amax)] = len(allowed)
        scales = VALUES[scale_type][scale_codes].astype(np.float32)
        each = np.repeat(scales, block_size, -1)[..., : x.shape[-1]]
        codes = nearest_codes(np.where(each > 0, x / each, 0), value_type)
    return np.moveaxis(codes, -1, axis), np.moveaxis(scale_codes, -1, axis)


def packed(codes, axis):
    """Two codes in each byte, with the bytes dense along `axis`."""
    rows = np.moveaxis(codes, axis, -1)
    rows = np.concatenate([rows, 0 * rows[..., : rows.shape[-1] % 2]], -1)
    pairs = np.ascontiguousarray(rows[..., ::2] + 16 * rows[..., 1::2], np.uint8)
    return torch.from_numpy(pairs).to(DEVICE).movedim(-1, axis)


def codes_in(buffer):
    return buffer.view(torch.uint8).cpu().numpy()
