"""Trains a ResNet on random images, at a fixed pace so that its neighbours do not set its rate.

Usage: train.py cpu|cuda FAULT PERCENT DURATION
"""

import itertools
import random
import sys
import time
from importlib import import_module
from typing import Any, NamedTuple

from jobs import Schedule, host_footprint, plant
from programs import KIB

torch = import_module("torch")
nn = torch.nn

CLASSES = 100
CONTEXT_BYTES = 700 * KIB * KIB  # roughly what CUDA holds beside PyTorch's allocator
EVALUATION_PERIOD_S = 20
# The allocator serves pieces of up to 1 MiB from a pool of their own, not from a large block.
PIECE_BYTES = {"heap": 16 * KIB, "tensors": 64 * KIB, "cached": 1280 * KIB}


class Size(NamedTuple):
    widths: tuple[int, ...]
    batch: int
    side: int
    step_s: float


SIZES = {"cpu": Size((8, 16), 4, 16, 1.0),
         "cuda": Size((64, 64, 128, 128, 256, 256, 512, 512), 64, 64, 0.25)}


def convolution(inputs: int, outputs: int, kernel: int, stride: int) -> Any:
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False),
                         nn.BatchNorm2d(outputs))


def residual_block(inputs: int, outputs: int) -> Any:
    stride = outputs // inputs
    return nn.ModuleList([
        nn.Sequential(convolution(inputs, outputs, 3, stride), nn.ReLU(),
                      convolution(outputs, outputs, 3, 1)),
        nn.Identity() if stride == 1 else convolution(inputs, outputs, 1, stride)])


class Training:
    def __init__(self, device: str) -> None:
        self.device, self.size = device, SIZES[device]
        widths = self.size.widths
        self.model = nn.ModuleList([convolution(3, widths[0], 3, 2),
                                    *map(residual_block, widths[:1] + widths, widths),
                                    nn.Linear(widths[-1], CLASSES)]).to(device)
        self.optimizer = torch.optim.SGD(self.model.parameters(), lr=0.01, momentum=0.9)

    def loss(self, batch: int, side: int) -> Any:
        stem, *blocks, head = self.model
        features = stem(torch.randn(batch, 3, side, side).to(self.device)).relu()
        for body, shortcut in blocks:
            features = (body(features) + shortcut(features)).relu()
        labels = torch.randint(CLASSES, (batch,)).to(self.device)
        return nn.functional.cross_entropy(head(features.mean((2, 3))), labels)

    def step(self, varies: bool) -> float:
        batch, side = (full * random.choice((2, 3, 4)) // 4 if varies else full
                       for full in (self.size.batch, self.size.side))
        loss = self.loss(batch, side)
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return float(loss.item())

    def evaluate_and_save(self) -> None:
        self.model.eval()
        with torch.no_grad():
            losses = [self.loss(2 * self.size.batch, self.size.side).item() for _ in range(4)]
        self.model.train()
        torch.save([self.model.state_dict(), self.optimizer.state_dict()], "checkpoint.pt")
        print(f"validation loss {sum(losses) / len(losses):.3f}")

    def tensor(self, size: float) -> Any:
        return torch.ones(int(size), dtype=torch.uint8, device=self.device)


def main(device: str, fault: str, percent: float, duration: float) -> None:
    torch.set_num_threads(1)
    training = Training(device)
    for _ in range(3):
        training.step(varies=False)
    footprint = host_footprint()
    if device == "cuda" and fault != "heap":
        footprint = torch.cuda.memory_reserved() + CONTEXT_BYTES
    schedule = Schedule(footprint * percent / 100, duration)
    print(f"footprint {footprint >> 20} MiB, to leak {int(schedule.total_bytes) >> 20} MiB")
    if fault == "cached":
        training.tensor(2 * schedule.total_bytes)  # freed at once, into the allocator's cache
    kept = []
    for step in itertools.count(1):
        began, is_late = time.monotonic(), schedule.share() > 0.5
        print(f"step {step} loss {training.step(varies=fault in ('shapes', 'mixed')):.3f}")
        pause = training.size.step_s
        if fault in ("evaluate", "mixed") and step % round(EVALUATION_PERIOD_S / pause) == 0:
            training.evaluate_and_save()
        elif fault in PIECE_BYTES:
            for _ in schedule.pieces_due(PIECE_BYTES[fault]):
                if fault == "heap":
                    plant(fault)
                else:
                    kept.append(training.tensor(PIECE_BYTES[fault]))
        elif fault == "hang" and is_late:
            plant(fault)
        elif fault == "spin" and is_late:
            while schedule.share() < 1.5:
                pass
        elif fault == "slow" and is_late:
            pause *= 2
        time.sleep(max(0, began + pause - time.monotonic()))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], float(sys.argv[3]), float(sys.argv[4]))
