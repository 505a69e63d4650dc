"""`Trainer` against torch's own layers and optimiser, in float64."""

import copy
import io

import pytest
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from torch import nn
from torch.nn.functional import cross_entropy
from torch.utils.checkpoint import checkpoint

from hotpaths.training import Trainer, WarmupCosine, resnet18
from hotpaths.training.cpu import methods, unfolded, winograd


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def assert_follows(model, make_x, steps=4, prepare=lambda model: None, **options):
    model = model.double()
    plain = copy.deepcopy(model)
    prepare(model), prepare(plain)
    trainer = Trainer(model, **options)
    adam = torch.optim.AdamW(plain.parameters(), 1e-3, eps=1e-7, weight_decay=options.get("weight_decay", 0))
    scheduler = torch.optim.lr_scheduler.LambdaLR(adam, options.get("schedule", lambda _: 1))
    for _ in range(steps):
        x = make_x()
        y = torch.randint(3, (len(x),))
        adam.zero_grad()
        loss = cross_entropy(plain(x), y)
        loss.backward()
        if "clip_norm" in options:
            nn.utils.clip_grad_norm_(plain.parameters(), options["clip_norm"])
        adam.step()
        scheduler.step()
        assert trainer.step(x, y) == pytest.approx(loss.item(), rel=1e-8, abs=1e-10)
    torch.testing.assert_close(model.state_dict(), plain.state_dict(), rtol=1e-7, atol=1e-8)


def normal(*shape):
    return lambda: torch.randn(shape, dtype=torch.float64)


@pytest.mark.parametrize("batch", [1, 5])
def test_resnet(batch):
    assert_follows(resnet18(), normal(batch, 3, 32, 32))


@pytest.mark.parametrize("batch", [1, 7, 20, 40])
def test_mlp(batch):
    layers = nn.Linear(784, 1024), nn.ReLU(inplace=True), nn.Linear(1024, 515), nn.ReLU(), nn.Linear(515, 3)
    assert_follows(nn.Sequential(*layers), normal(batch, 784))


def test_transformer():
    layer = nn.TransformerEncoderLayer(64, 4, 128, dropout=0, batch_first=True)
    model = nn.Sequential(nn.Embedding(50, 64), layer, nn.Flatten(), nn.Linear(16 * 64, 512))
    assert_follows(model, lambda: torch.randint(50, (4, 16)))


class Attending(nn.Module):
    def __init__(self, masks, **options):
        super().__init__()
        self.layer, self.masks = nn.TransformerEncoderLayer(8, 2, 16, **options), masks

    def forward(self, x):
        torch.manual_seed(int(1e6 * x.abs().sum()))  # both loops drop the same elements
        return self.layer(x, **self.masks).flatten(1)


CAUSAL = nn.Transformer.generate_square_subsequent_mask(5).isinf()
PADDING = torch.arange(5) > torch.tensor([4, 1, 2, 0, 3])[:, None]


@pytest.mark.parametrize(
    "options", [{"batch_first": True}, {"dropout": 0, "norm_first": True, "bias": False}]
)
@pytest.mark.parametrize(
    "masks",
    [
        {},
        {"src_mask": CAUSAL},
        {"src_mask": CAUSAL, "is_causal": True},
        {"src_key_padding_mask": PADDING},
        {"src_mask": CAUSAL, "is_causal": True, "src_key_padding_mask": PADDING},
        {"src_mask": CAUSAL.repeat(10, 1, 1)},
    ],
)
def test_attention(options, masks):
    assert_follows(Attending(masks, **options), normal(5, 5, 8), steps=2)


class Net(nn.Module):
    """Layers that all take our kernels, and a forward pass of the test's choosing."""

    def __init__(self, body):
        super().__init__()
        self.first, self.second = (nn.Conv2d(32, 32, 3, padding=1) for _ in range(2))
        self.block = nn.Sequential(nn.Conv2d(32, 32, 3, padding=1), nn.BatchNorm2d(32), nn.ReLU())
        self.head, self.body = nn.Linear(512, 1024), body

    def forward(self, x):
        return self.head(self.body(self, x).flatten(1))


def gradient_penalty(net, x):
    x = x.clone().requires_grad_()
    y = net.block(net.first(x))
    return y + torch.autograd.grad(y.square().sum(), x, create_graph=True)[0]


def own_gradient(net, x):
    y = net.first(x)
    return y + torch.autograd.grad(y.sum(), net.first.weight, retain_graph=True)[0].mean()


def hook_in_place(net, x):
    """The sum hands one gradient to both branches, and the hook runs after the convolution has had it."""
    x = net.first(x)
    skip = x.tanh()
    skip.register_hook(lambda gradient: gradient.data.clamp_(-1e-5, 1e-5))
    return skip + net.second(x)


def input_reused(net, x):
    x = net.first(x).clone()
    x.register_hook(lambda gradient: gradient + x.data.zero_())
    return net.second(x)


BODIES = {
    "a hook that clips in place": hook_in_place,
    "an input overwritten in backward": input_reused,
    "unused layers": lambda net, x: net.first(x),
    "one layer twice": lambda net, x: net.first(net.first(x).tanh()),
    "a weight used directly too": lambda net, x: net.first(x) * net.first.weight.sum(),
    "in place": lambda net, x: net.second(net.first(x).relu_()).mul_(2),
    "a data-dependent branch": lambda net, x: (net.first if x[0, 0, 0, 0] > 0 else net.second)(x),
    "channels last": lambda net, x: net.block(x.contiguous(memory_format=torch.channels_last)),
    "recomputed": lambda net, x: checkpoint(net.block, net.first(x), use_reentrant=False),
    "recomputed, reentrant": lambda net, x: checkpoint(net.block, net.first(x), use_reentrant=True),
    "second derivative": gradient_penalty,
    "its own gradient": own_gradient,
    "vmap": lambda net, x: torch.vmap(net.first)(x),
}


@pytest.mark.parametrize("body", BODIES)
def test_any_forward_pass(body):
    assert_follows(Net(BODIES[body]), normal(2, 32, 4, 4), steps=4)


@pytest.mark.parametrize("clip_norm", [{}, {"clip_norm": 1e-4}, {"clip_norm": 1e4}])
def test_schedule_decay_and_clipping(clip_norm):
    model = Net(lambda net, x: net.block(net.first(x)))
    model.block.to(memory_format=torch.channels_last)
    assert_follows(model, normal(2, 32, 4, 4), 5, schedule=WarmupCosine(6, 2), weight_decay=0.3, **clip_norm)


@pytest.mark.parametrize("shape", [(1024, 512), (10, 512)], ids=["our update", "torch's update"])
@pytest.mark.parametrize(
    "change",
    [lambda p: torch.cat([p, p]), lambda p: p[:-1], torch.Tensor.double],
    ids=["grown", "cut", "cast"],
)
def test_a_parameter_that_outgrows_its_state_stops_the_whole_step(shape, change):
    model = nn.Sequential(nn.Linear(1024, 512), nn.Linear(*shape[::-1]))
    trainer, x, y = Trainer(model), torch.randn(8, 1024), torch.randint(3, (8,))
    trainer.step(x, y)
    for parameter in model.parameters() if change is torch.Tensor.double else model[1].parameters():
        parameter.data = change(parameter.data)
    before = copy.deepcopy(model.state_dict())
    with pytest.raises(ValueError, match="no longer fits"):
        trainer.step(x, y)
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)


@pytest.mark.parametrize("unpack", [lambda t: t[:1], torch.Tensor.bfloat16])
@pytest.mark.parametrize("layers", [slice(0, 1), slice(1, 3)], ids=["convolution", "batch norm"])
def test_saved_tensors_that_come_back_changed(unpack, layers):
    def body(net, x):
        with torch.autograd.graph.saved_tensors_hooks(lambda t: t, unpack):
            return net.block(x)

    model = Net(body)
    model.block = model.block[layers]
    with pytest.raises(RuntimeError, match="changed its shape, type or device"):
        Trainer(model).step(torch.randn(2, 32, 4, 4), torch.tensor([0, 1]))


def tie(net):
    net.second.weight = net.first.weight


CHANGES = {
    "shared": tie,
    "frozen": lambda net: net.first.weight.requires_grad_(False),
    "frozen norm": lambda net: net.block[1].eval().requires_grad_(False),
    "gradient hook": lambda net: net.first.weight.register_hook(lambda g: g.clamp(-1e-4, 1e-4)),
    "forward hook": lambda net: net.block[1].register_forward_hook(lambda _, x, y: y - 1),
    "pre-hook": lambda net: net.block[2].register_forward_pre_hook(lambda _, x: x[0] + 1),
    "parametrised": lambda net: nn.utils.parametrizations.weight_norm(net.first),
}


@pytest.mark.parametrize("change", CHANGES)
def test_any_parameters_and_hooks(change):
    model = Net(lambda net, x: net.block(net.second(net.first(x))))
    assert_follows(model, normal(2, 32, 4, 4), prepare=CHANGES[change])


def test_the_model_stays_an_ordinary_one():
    model = nn.Sequential(nn.Conv2d(16, 16, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.Flatten())
    x, y = torch.randn(1, 16, 6, 6), torch.tensor([1])
    trainer = Trainer(model)
    with pytest.raises(IndexError):
        trainer.step(x, torch.tensor([999]))
    trainer.step(x, y)
    torch.save(model, file := io.BytesIO())
    assert b"hotpaths" not in file.getvalue()
    before = copy.deepcopy(model.state_dict())
    cross_entropy(model.eval()(x), y).backward()
    assert all(parameter.grad is not None for parameter in model.parameters())
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)


def assert_convolves(layer, x, kind):
    method = methods.choose(layer, x, layer.weight)
    assert isinstance(method, kind)
    exact, wide = copy.deepcopy(layer).double(), x.double().clone().requires_grad_()
    y = exact(wide)
    dy = torch.randn(y.shape, dtype=x.dtype)
    expected = y, *torch.autograd.grad(y, (wide, exact.weight), dy.double())
    with torch.no_grad():
        weight = layer.weight
        got = method.forward(x, weight, layer.bias), method.input_gradient(dy, weight)
        got += (method.weight_gradient(x, dy).view_as(weight),)
    for ours, theirs in zip(got, expected, strict=True):
        assert (ours - theirs).abs().max() <= 100 * torch.finfo(x.dtype).eps * theirs.abs().max()


dtypes = st.sampled_from([torch.float32, torch.float64])
channels = st.sampled_from([32, 48, 80])


@settings(max_examples=25)
@given(dtypes, st.integers(3, 7), channels, channels, st.integers(8, 21), st.integers(8, 21), st.booleans())
def test_winograd(dtype, batch, inputs, filters, height, width, bias):
    layer = nn.Conv2d(inputs, filters, 3, padding=1, bias=bias, dtype=dtype)
    assert_convolves(layer, torch.randn(batch, inputs, height, width, dtype=dtype), winograd.Winograd)


def pairs(least, most):
    return st.tuples(st.integers(least, most), st.integers(least, most))


@settings(max_examples=40)
@given(dtypes, st.integers(1, 9), st.integers(128, 150), pairs(1, 3), pairs(1, 3), pairs(0, 2), pairs(1, 2))
def test_unfolding(dtype, batch, filters, window, stride, padding, dilation):
    layer = nn.Conv2d(16, filters, window, stride, padding, dilation, dtype=dtype)
    x = torch.randn(batch, 16, 7, 10, dtype=dtype)
    assume(methods.choose(layer, x, layer.weight))
    assert_convolves(layer, x, unfolded.Unfolded | unfolded.Grouped)


def test_batch_norm_far_from_zero():
    """A variance taken as the mean square less the squared mean would be lost in float32."""
    model = nn.Sequential(nn.BatchNorm2d(4), nn.ReLU(), nn.Conv2d(4, 3, 8), nn.Flatten())
    exact, x, y = copy.deepcopy(model).double(), 1000 + torch.randn(6, 4, 8, 8), torch.randint(3, (6,))
    assert Trainer(model).step(x, y) == pytest.approx(cross_entropy(exact(x.double()), y).item(), rel=1e-3)
    torch.testing.assert_close(model[0].running_var, exact[0].running_var.float(), rtol=1e-4, atol=0)


@pytest.mark.parametrize(("channels", "side"), [(2, 1024), (32, 256)], ids=["batch norm", "with Winograd"])
def test_float32_on_large_plain_maps(channels, side):
    """Long float32 sums of equal terms drift."""
    first, last = nn.Conv2d(1, channels, 1), nn.Conv2d(channels, channels, 3, padding=1)
    ours = nn.Sequential(
        first, nn.BatchNorm2d(channels), nn.ReLU(), last, nn.AdaptiveAvgPool2d(1), nn.Flatten()
    )
    x, y = 1 - 0.5 * (torch.rand(1, 1, side, side) < 0.002), torch.tensor([1])
    theirs, exact, gradients = copy.deepcopy(ours), copy.deepcopy(ours).double(), {}
    cross_entropy(theirs(x), y).backward()
    cross_entropy(exact(x.double()), y).backward()
    for i in (1, 3):
        ours[i].weight.register_hook(lambda gradient, i=i: gradients.update({i: gradient}))
    Trainer(ours).step(x, y)
    for i in (1, 3):
        right = exact[i].weight.grad
        errors = [(got - right).norm() / right.norm() for got in (gradients[i], theirs[i].weight.grad)]
        assert errors[0] < max(1e-4, 2 * errors[1])
