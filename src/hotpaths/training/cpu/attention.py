"""Self-attention as torch computes it, but without copying queries, keys, values and their gradients."""

from typing import Any

from torch import Tensor, nn
from torch.nn import functional


def attend(
    layer: nn.MultiheadAttention,
    query: Any,
    key: Any,
    value: Any,
    key_padding_mask: Any = None,
    need_weights: bool = True,
    attn_mask: Any = None,
    average_attn_weights: bool = True,
    is_causal: bool = False,
) -> tuple[Tensor, Tensor | None]:
    """Stands in for the layer's `forward`, to which it leaves all but a transformer layer's usual calls."""
    options = key_padding_mask, need_weights, attn_mask, average_attn_weights, is_causal
    if need_weights or not (
        query is key is value and _is_usual(layer, query, key_padding_mask, attn_mask, is_causal)
    ):
        return nn.MultiheadAttention.forward(layer, query, key, value, *options)
    mask = None if is_causal else attn_mask
    if key_padding_mask is not None:
        padding = key_padding_mask[:, None, None]
        mask, is_causal = padding if attn_mask is None else attn_mask + padding, False
    projected = functional.linear(query, layer.in_proj_weight, layer.in_proj_bias)
    axes = (0, 2, 1, 3) if layer.batch_first else (1, 2, 0, 3)  # to (batch, head, position, feature)
    q, k, v = (part.permute(axes) for part in projected.unflatten(2, (3, layer.num_heads, -1)).unbind(2))
    y = functional.scaled_dot_product_attention(q, k, v, mask, layer.dropout, is_causal)
    # Positions come first in memory, as in torch's output. Dropout draws its numbers in that order.
    y = functional.linear(
        y.permute(2, 0, 1, 3).flatten(2).contiguous(), layer.out_proj.weight, layer.out_proj.bias
    )
    return y.transpose(0, 1) if layer.batch_first else y, None


def _is_usual(layer: nn.MultiheadAttention, x: Any, padding: Any, mask: Any, is_causal: bool) -> bool:
    if not (
        type(x) is Tensor and not x.is_nested and x.ndim == 3 and x.numel() and x.shape[2] == layer.embed_dim
    ):
        return False
    batch, length = x.shape[:2] if layer.batch_first else (x.shape[1], x.shape[0])
    masks = (padding, (batch, length)), (mask, (length, length))
    return (
        layer.training
        and layer._qkv_same_embed_dim
        and layer.bias_k is layer.bias_v is None
        and not (layer.add_zero_attn or (is_causal and mask is None))
        and all(m is None or (type(m), m.dtype, m.shape) == (Tensor, x.dtype, shape) for m, shape in masks)
    )
