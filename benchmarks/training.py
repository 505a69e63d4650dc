"""Training the reference ResNet on random images."""

import time

from .common import Suite, need, start_numba, torch_on

start_numba()

DEVICES = ["cpu", "cuda"]


class Training(Suite):
    def prepare(self, device, samples):
        """Make the data, and warm torch and any compiled code on a tiny model."""
        torch = torch_on(device)
        self.trainer_class = need("hotpaths.training", "Trainer")
        self.resnet18 = need("hotpaths.training", "resnet18")
        self.x = torch.randn(samples, 3, 32, 32).to(device)
        self.y = torch.randint(100, (samples,)).to(device)
        nn = torch.nn
        tiny = nn.Sequential(
            nn.Conv2d(3, 4, 3, 4), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten(), nn.Linear(256, 100)
        )
        self.trainer_class(tiny.to(device)).step(self.x[:1], self.y[:1])

    def new_trainer(self, device):
        return self.trainer_class(self.resnet18(classes=100).to(device), lr=1e-3)


class Step(Training):
    version = "1"
    param_names = ["batch", "device"]
    params = [[1, 32], DEVICES]

    def work_done(self, batch, device):
        return {"samples": batch}

    def setup(self, batch, device):
        self.prepare(device, batch)
        self.trainer = self.new_trainer(device)

    def time_step(self, batch, device):
        self.trainer.step(self.x, self.y)


class StepFull(Step):
    profile = "full"
    params = [[128, 256], DEVICES]


class FirstSteps(Training):
    """The model is built inside the call: a warmed-up step adds no memory."""

    version = "1"
    param_names = ["batch", "device"]
    params = [[1, 32], DEVICES]

    def work_done(self, batch, device):
        return {"samples": 2 * batch}

    def setup(self, batch, device):
        self.prepare(device, batch)

    def peakmem_build_and_train(self, batch, device):
        trainer = self.new_trainer(device)
        for _ in range(2):
            trainer.step(self.x, self.y)


class FirstStepsFull(FirstSteps):
    profile = "full"
    params = [[128, 256], DEVICES]


class Reference(Training):
    """NNTrainer's run: build the model, then 10 epochs of 4 training and 4 validation samples at batch 1."""

    version = "1"
    param_names = ["device"]
    params = [DEVICES]
    number = 1
    repeat = (1, 3, 4.0)
    min_run_count = 1
    warmup_time = 0

    def work_done(self, device):
        return {"samples": 80}

    def setup(self, device):
        self.prepare(device, 8)
        self.batches = list(zip(self.x.split(1), self.y.split(1), strict=True))

    def time_wall(self, device):
        self.new_trainer(device).fit(self.batches[:4], self.batches[4:], epochs=10)

    def time_cpu(self, device):
        self.time_wall(device)

    time_cpu.timer = time.process_time


class Learning(Training):
    """The mean loss over five steps on one batch. It rises if speed is bought with learning."""

    version = "1"
    unit = "cross-entropy"
    gate_threshold = 10

    def setup(self):
        self.prepare("cpu", 4)

    def track_loss(self):
        trainer = self.new_trainer("cpu")
        return sum(float(trainer.step(self.x, self.y)) for _ in range(5)) / 5
