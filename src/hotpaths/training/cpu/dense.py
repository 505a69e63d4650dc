"""A linear layer on a few samples, where BLAS would spend its time repacking the weights."""

from torch import Tensor
from torch.nn import functional

from hotpaths.training.cpu import products
from hotpaths.training.cpu.unfolded import PADDING

FEWEST_SAMPLES = 4  # with fewer, most of each line would be padding


class Dense:
    def forward(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        if len(x) < FEWEST_SAMPLES:
            return functional.linear(x, weight, bias)
        y = _apply(weight, x)
        return y if bias is None else y.add_(bias)

    def input_gradient(self, dy: Tensor, weight: Tensor) -> Tensor:
        return dy @ weight if len(dy) < FEWEST_SAMPLES else _apply(weight.T, dy)

    def factors(self, x: Tensor, dy: Tensor) -> tuple[Tensor, Tensor]:
        return dy.T.contiguous(), x

    def weight_gradient(self, x: Tensor, dy: Tensor) -> Tensor:
        return dy.T @ x


def _apply(matrix: Tensor, samples: Tensor) -> Tensor:
    """samples @ matrix.T, with the samples along the lines."""
    count = len(samples)
    columns = functional.pad(samples, (0, 0, 0, -count % PADDING)).T.contiguous()
    product = products.multiply(matrix, columns, columns.new_empty(len(matrix), columns.shape[1]))
    return samples.new_empty(count, len(matrix)).copy_(product[:, :count].T)
