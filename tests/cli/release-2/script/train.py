import json
import sys

for step in (1, 2, 3):
    print("mbmo:", json.dumps({"step": step, "loss": abs(int(sys.argv[1]) - 4) + 1 / step}))
