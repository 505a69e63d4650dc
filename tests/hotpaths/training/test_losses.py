"""Each epoch's loss and accuracy, against the whole data set taken at once."""

import pytest
import torch
from torch import nn
from torch.nn import functional

from hotpaths.training import Trainer

RANDOM = torch.Generator().manual_seed(0)
SCORES = torch.randn(10, 3, 5, generator=RANDOM, dtype=torch.float64)
CLASSES = torch.randint(3, (10, 5), generator=RANDOM)
PADDED = CLASSES.clone()
PADDED[1:, 2:] = PADDED[4:8] = -100  # one batch has no labels at all
SOFT = torch.randn(10, 3, 5, generator=RANDOM, dtype=torch.float64).softmax(1)
WEIGHTS = torch.tensor([1.0, 5.0, 0.2], dtype=torch.float64)


def figures(outputs, y, **options):
    """An epoch of a model that gives its input back."""
    model = nn.PReLU(init=1).double()
    return Trainer(model, lr=0, **options).fit((outputs, y), (outputs, y), epochs=1, batch_size=4)[0]


def share_right(y, ignored=-100):
    pairs = zip(SCORES.argmax(1).flatten().tolist(), y.flatten().tolist(), strict=True)
    hits = [predicted == label for predicted, label in pairs if label != ignored]
    return sum(hits) / len(hits)


@pytest.mark.parametrize(
    ("loss", "y", "accuracy"),
    [
        (nn.CrossEntropyLoss(), CLASSES, share_right(CLASSES)),
        (nn.CrossEntropyLoss(), PADDED, share_right(PADDED)),
        (nn.CrossEntropyLoss(WEIGHTS), PADDED, share_right(PADDED)),
        (nn.CrossEntropyLoss(ignore_index=0, label_smoothing=0.1), CLASSES, share_right(CLASSES, 0)),
        (nn.NLLLoss(), PADDED, share_right(PADDED)),
        (nn.CrossEntropyLoss(WEIGHTS), SOFT, share_right(SOFT.argmax(1))),
        (
            nn.CrossEntropyLoss(),
            SOFT * (PADDED >= 0)[:, None],
            share_right(SOFT.argmax(1).where(PADDED >= 0, -100)),
        ),
        (nn.BCEWithLogitsLoss(), SOFT.round(), ((SCORES > 0) == SOFT.round()).double().mean().item()),
        (nn.HuberLoss(), SOFT, None),
        (lambda outputs, y: (outputs[:, 0] - y).abs().mean(), CLASSES, None),
    ],
)
def test_an_epochs_figures(loss, y, accuracy):
    expected = loss(SCORES, y).item()
    assert figures(SCORES, y, loss=loss) == pytest.approx((expected, expected, accuracy))


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("binary_cross_entropy", functional.binary_cross_entropy_with_logits),
        ("mse", functional.mse_loss),
        ("l1", functional.l1_loss),
        ("huber", functional.huber_loss),
    ],
)
def test_named_losses_take_labels_of_any_type(name, function):
    y = SOFT > 0.3
    assert figures(SCORES, y.numpy(), loss=name).train_loss == pytest.approx(
        function(SCORES, y.double()).item()
    )


def test_a_summed_loss_is_reported_for_each_label():
    got = figures(SCORES, PADDED, loss=nn.CrossEntropyLoss(reduction="sum")).validation_loss
    assert got == pytest.approx(functional.cross_entropy(SCORES, PADDED).item())


def test_nan_predicts_no_class():
    x, y = SCORES[:, :, 0], torch.zeros(10, dtype=torch.int64)
    assert Trainer(nn.Linear(3, 3)).fit((x, y), (x * torch.nan, y), epochs=1)[0].accuracy == 0


@pytest.mark.parametrize(
    ("outputs", "y", "loss", "message"),
    [
        (SCORES[:, :1, 0], SOFT[:, :1, 0].round(), "cross_entropy", "two or more classes"),
        (SCORES[:, :1, 0], CLASSES[:, 0] * 0, "cross_entropy", "two or more classes"),
        (SCORES[:, 0, 0], SOFT[:, 0, 0], "cross_entropy", "must be integers"),
        (SCORES, SCORES, "cross_entropy", "sum to 1"),
        (SCORES, torch.ones_like(SCORES), "cross_entropy", "sum to 1"),
        (SCORES.mT, SOFT.mT, "cross_entropy", "along axis 1"),
        (SCORES.mT, CLASSES, "cross_entropy", r"class numbers of shape \(4, 3\)"),
        (SCORES, CLASSES * 0 - 100, "cross_entropy", "all its labels are ignored"),
        (SCORES[:, :1, 0], SOFT[:, 0, 0], "mse", "a label for each output"),
        (SCORES[:, 0], CLASSES, "binary_cross_entropy", "from 0 to 1"),
        (SCORES, SOFT, nn.MSELoss(reduction="none"), "one number"),
        (SCORES, SOFT, "hinge", "must be one of"),
        (SCORES, SOFT, nn.MSELoss, "must be one of"),
        (SCORES, SOFT, nn.Bilinear(5, 5, 1), "would not be trained"),
    ],
)
def test_meaningless_pairings_are_refused(outputs, y, loss, message):
    with pytest.raises(ValueError, match=message):
        figures(outputs, y, loss=loss)
