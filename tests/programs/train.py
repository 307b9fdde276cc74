"""A training loop on a GPU, with batches of varying size: train.py SEED LEAK_BYTES_PER_S."""

import itertools
import random
import sys
import time

import torch

random.seed(int(sys.argv[1]))
torch.manual_seed(int(sys.argv[1]))
layers = [torch.nn.TransformerEncoderLayer(512, 8, batch_first=True) for _ in range(4)]
model = torch.nn.Sequential(*layers).cuda()
optimizer = torch.optim.AdamW(model.parameters())
leaked, leaked_bytes, started = [], 0, time.monotonic()
for step in itertools.count():
    batch = torch.randn(16, random.choice([64, 128, 192, 256]), 512, device="cuda")
    loss = (model(batch) - batch).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    owed = int(int(sys.argv[2]) * (time.monotonic() - started)) - leaked_bytes
    if owed > 0:
        leaked.append(torch.ones(owed, dtype=torch.uint8, device="cuda"))
        leaked_bytes += owed
    if step % 10 == 0:
        print(step, loss.item())
    time.sleep(0.05)
