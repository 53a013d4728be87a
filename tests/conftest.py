import os

from hypothesis import settings

os.environ.setdefault("OMP_NUM_THREADS", "1")  # tiny models run slower on more
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
