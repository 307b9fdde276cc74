"""A service with a bounded cache, and garbage in cycles: service.py SEED LEAK_BYTES_PER_S."""

import itertools
import json
import random
import sys
import time

random.seed(int(sys.argv[1]))
leak_bytes = int(sys.argv[2]) // 10
cache, leaked = {}, []
for tick in itertools.count():
    for _ in range(40):
        request = {"body": "x" * random.randrange(1000, 21000), "tags": json.dumps([tick] * 9)}
        request["self"] = request
        cache[random.randrange(4000)] = request["body"].upper()
    if leak_bytes:
        leaked.append(b"x" * leak_bytes)
    if tick % 10 == 0:
        print("served")
    time.sleep(0.1)
