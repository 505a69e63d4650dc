import numpy as np
import pytest

from hotpaths.training.images import Batches, read_images

X = np.random.default_rng(0).integers(0, 256, (6, 3, 10, 12), np.uint8)
Y = np.array([0, 2, 1, 1, 0, 2])


def saved(tmp_path, **arrays):
    np.savez_compressed(tmp_path / "data.npz", **arrays)
    return tmp_path / "data.npz"


@pytest.mark.parametrize(
    "arrays",
    [
        {"x": X, "y": Y},
        {"arr_0": X, "arr_1": Y.astype(float)},
        {"X_train": X.transpose(0, 2, 3, 1), "Y_train": Y[:, None], "notes": np.array([None])},
        {"train_images": (X / 255).astype(">f8"), "train_labels": np.eye(3)[Y]},
        {"trainX": np.asfortranarray(X), "trainY": np.array(["ant", "bee", "cat"])[Y]},
    ],
)
def test_names_and_layouts(tmp_path, arrays):
    train, validation, classes = read_images(saved(tmp_path, **arrays))
    ((x, y),) = Batches(train, 6, shuffle=False)
    np.testing.assert_allclose(x, X / 255, rtol=1e-6)
    assert (y.tolist(), validation, classes) == (Y.tolist(), None, 3)


def test_validation_data_comes_before_test_data(tmp_path):
    path = saved(tmp_path, x=X, y=Y, x_test=X[:1], y_test=Y[:1], x_val=X[:2], y_val=[7, 0])
    _, validation, classes = read_images(path)
    assert (validation.y.tolist(), classes) == ([7, 0], 8)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"pictures": X, "y": Y}, "needs images and labels"),
        ({"x": X, "y": Y, "x_test": X}, "x_test has no labels"),
        ({"x": X, "images": X, "y": Y}, "both x and images"),
        ({"x": X, "y": Y[1:]}, "x has 6 images but y has 5"),
        ({"x": X, "y": Y - 1}, r"y\[0\] is -1"),
        ({"x": X, "y": Y / 2}, r"y\[2\] is 0.5"),
        ({"x": X.reshape(6, -1), "y": Y}, "must hold images"),
        ({"x": X[:0], "y": Y[:0]}, "must hold images"),
        ({"x": np.where(Y == 1, np.nan, X.T).T, "y": Y}, r"x\[2\] holds NaN"),
        ({"x": X, "y": Y, "x_test": X / 255, "y_test": Y}, "differ in image size or type"),
        ({"x": X, "y": Y, "x_test": X, "y_test": Y.astype(str)}, "names and numbers"),
        ({"x": X, "y": Y.astype(object)}, "Object arrays"),
    ],
)
def test_bad_arrays(tmp_path, arrays, message):
    with pytest.raises(ValueError, match=f"data.npz: .*{message}"):
        read_images(saved(tmp_path, **arrays))


@pytest.mark.parametrize("length", [0, 500])
def test_a_file_cut_short(tmp_path, length):
    path = saved(tmp_path, x=X, y=Y)
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(ValueError, match="cut short"):
        read_images(path)
