"""The transforms of Winograd's F(2×2, 3×3), between torch's layouts and (point, row, channel).

For a 4×4 patch d and a filter g, the 2×2 output is Aᵀ[(G g Gᵀ) ⊙ (Bᵀ d B)]A. A, B and G hold only 0, ±1 and
±½, so rounding is about that of the plain sum. Each transform takes up to BLOCK channels, a line at a time.

`maps` is a pointer to a block's first channel, the distance between images, the block's channels, the height
and the width. `band` is a range of tile rows, which are numbered through the batch. `points` is a pointer and
the distance between the 16 points. `local` is the thread's own memory.
"""

from typing import Any

from numba.extending import register_jitable

from hotpaths.training.cpu.lines import advance, inline, lanes_of, load, store, zeros
from hotpaths.training.cpu.transposing import transpose

BLOCK = 64


@inline
def _b_transposed(d: Any) -> Any:
    return d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]


@inline
def _a_transposed(m: Any) -> Any:
    return m[0] + m[1] + m[2], m[1] - m[2] - m[3]


@inline
def _a(first: Any, second: Any) -> Any:
    return first, first + second, first - second, second * -1


@inline
def _g(first: Any, second: Any, third: Any) -> Any:
    ends = first + third
    return first, (ends + second) * 0.5, (ends - second) * 0.5, third


@inline
def _g_transposed(u: Any) -> Any:
    middle = (u[1] + u[2]) * 0.5
    return u[0] + middle, (u[1] - u[2]) * 0.5, middle + u[3]


@inline
def _load_four(pointer: Any, at: int, step: int) -> Any:
    return (
        load(pointer, at),
        load(pointer, at + step),
        load(pointer, at + 2 * step),
        load(pointer, at + 3 * step),
    )


@inline
def _store_row(points: Any, row: int, at: int, lines: Any) -> None:
    for i in range(4):
        store(points[0], at + (4 * row + i) * points[1], lines[i])


@inline
def _load_row(points: Any, row: int, at: int) -> Any:
    return _load_four(points[0], at + 4 * row * points[1], points[1])


@inline
def _column(pixels: Any, x: int, width: int) -> Any:
    """Four pixels down from column `x`, or zeros past the right edge."""
    zero, lanes = zeros(pixels), lanes_of(pixels)
    return _load_four(pixels, x * lanes, width * lanes) if x < width else (zero, zero, zero, zero)


@inline
def _images(band: Any, height: int) -> Any:
    rows = (height + 1) // 2
    return range(band[0] // rows, (band[1] - 1) // rows + 1)


@inline
def _part(band: Any, image: int, height: int) -> Any:
    """The band's tile rows within an image, and how many of its rows come before them."""
    rows = (height + 1) // 2
    top, bottom = max(band[0] - image * rows, 0), min(band[1] - image * rows, rows)
    return top, bottom, image * rows + top - band[0]


@register_jitable
def transform_maps(maps: Any, band: Any, points: Any, local: Any, gradient: bool) -> None:
    """Bᵀ d B of each 4×4 patch, or for a gradient A d Aᵀ of each 2×2 tile, as (point, tile, channel)."""
    start, image_step, channels, height, width = maps
    lanes, across = lanes_of(start), (width + 1) // 2
    for image in _images(band, height):
        top, bottom, before = _part(band, image, height)
        first, last = max(2 * top - 1, 0), min(2 * bottom + 1, height)
        # `local` is (row, column, lane) from row 2 * top - 1, with zeros above and below the image.
        begin, end = (first - 2 * top + 1) * width, (last - 2 * top + 1) * width
        for pixel in range(begin):
            store(local, pixel * lanes, zeros(start))
        for pixel in range(end, (2 * (bottom - top) + 2) * width):
            store(local, pixel * lanes, zeros(start))
        for channel in range(0, channels, lanes):
            planes = advance(start, image * image_step + (channel * height + first) * width)
            transpose(planes, height * width, advance(local, begin * lanes), lanes, (lanes, end - begin))
            for y in range(bottom - top):
                pixels, to = advance(local, 2 * y * width * lanes), (before + y) * across * BLOCK + channel
                if gradient:
                    _transform_tiles(pixels, width, points, to)
                else:
                    _transform_patches(pixels, width, points, to)


@inline
def _transform_patches(pixels: Any, width: int, points: Any, to: int) -> None:
    c0, c1 = _column(pixels, width, width), _b_transposed(_column(pixels, 0, width))
    for x in range(0, width, 2):
        c2, c3 = _b_transposed(_column(pixels, x + 1, width)), _b_transposed(_column(pixels, x + 2, width))
        for i in range(4):
            _store_row(points, i, to + x // 2 * BLOCK, _b_transposed((c0[i], c1[i], c2[i], c3[i])))
        c0, c1 = c2, c3


@inline
def _transform_tiles(pixels: Any, width: int, points: Any, to: int) -> None:
    for x in range(0, width, 2):
        first, second = _column(pixels, x, width), _column(pixels, x + 1, width)
        left, right = _a(first[1], first[2]), _a(second[1], second[2])
        for i in range(4):
            _store_row(points, i, to + x // 2 * BLOCK, _a(left[i], right[i]))


@register_jitable
def restore_maps(maps: Any, band: Any, points: Any, local: Any, bias: Any) -> None:
    """Aᵀ m A of each tile, plus the bias."""
    start, image_step, channels, height, width = maps
    lanes, across = lanes_of(start), (width + 1) // 2
    for image in _images(band, height):
        top, bottom, before = _part(band, image, height)
        for channel in range(0, channels, lanes):
            shift = load(bias, channel)
            for y in range(bottom - top):
                for x in range(across):
                    at = ((before + y) * across + x) * BLOCK + channel
                    r0, r1 = _a_transposed(_load_row(points, 0, at)), _a_transposed(_load_row(points, 1, at))
                    r2, r3 = _a_transposed(_load_row(points, 2, at)), _a_transposed(_load_row(points, 3, at))
                    for j in range(2):
                        upper, lower = _a_transposed((r0[j], r1[j], r2[j], r3[j]))
                        if 2 * x + j < width:
                            store(local, (2 * y * width + 2 * x + j) * lanes, upper + shift)
                            store(local, ((2 * y + 1) * width + 2 * x + j) * lanes, lower + shift)
            planes = advance(start, image * image_step + (channel * height + 2 * top) * width)
            transpose(
                local, lanes, planes, height * width, ((min(2 * bottom, height) - 2 * top) * width, lanes)
            )


@register_jitable
def transform_filters(weight: Any, step: int, size: Any, points: Any, local: Any, backward: bool) -> None:
    """G g Gᵀ as (point, input, output), for `size` inputs and outputs. Filters lie `step` apart.

    Forward, an output is a filter. Backward, an input is, and each filter is rotated by half a turn.
    """
    lanes = lanes_of(weight)
    for output in range(0, size[1], lanes):
        for first in range(0, size[0], lanes):
            if backward:  # `local` is (input, tap, lane)
                for i in range(lanes):
                    taps = advance(weight, (first + i) * step + 9 * output)
                    transpose(taps, 9, advance(local, (9 * i + 8) * lanes), -lanes, (lanes, 9))
            else:
                transpose(advance(weight, output * step + 9 * first), step, local, lanes, (lanes, 9 * lanes))
            for i in range(lanes):
                taps = advance(local, 9 * i * lanes)
                c0 = _g(load(taps, 0), load(taps, 3 * lanes), load(taps, 6 * lanes))
                c1 = _g(load(taps, lanes), load(taps, 4 * lanes), load(taps, 7 * lanes))
                c2 = _g(load(taps, 2 * lanes), load(taps, 5 * lanes), load(taps, 8 * lanes))
                for row in range(4):
                    _store_row(points, row, (first + i) * BLOCK + output, _g(c0[row], c1[row], c2[row]))


@register_jitable
def restore_filters(gradient: Any, step: int, size: Any, points: Any, local: Any) -> None:
    """Gᵀ u G of each channel and filter: the weight gradient."""
    lanes = lanes_of(gradient)
    for output in range(0, size[1], lanes):
        for first in range(0, size[0], lanes):
            for i in range(lanes):
                at = (first + i) * BLOCK + output
                r0, r1 = _g_transposed(_load_row(points, 0, at)), _g_transposed(_load_row(points, 1, at))
                r2, r3 = _g_transposed(_load_row(points, 2, at)), _g_transposed(_load_row(points, 3, at))
                for j in range(3):
                    column = _g_transposed((r0[j], r1[j], r2[j], r3[j]))
                    for row in range(3):
                        store(local, (9 * i + 3 * row + j) * lanes, column[row])
            transpose(local, lanes, advance(gradient, output * step + 9 * first), step, (9 * lanes, lanes))
