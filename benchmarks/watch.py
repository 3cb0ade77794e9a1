"""How often `watch` raises an alarm on simulated nights. Exits 1 on a missed target."""

import argparse
import sys

from tests.simulation.nights import BETAS, SITUATIONS, measure


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("watches", type=int, nargs="?", default=1000, help="in each cell (default: 1000)")
    watches = parser.parse_args().watches
    missed = False
    print("| Situation | Alarms, % | Target | Runs a night |\n|---|--:|--:|--:|")
    for name, (situation, least, most) in SITUATIONS.items():
        alarms, runs = zip(*(measure(situation, pool, watches) for pool in BETAS), strict=True)
        missed |= not all(least <= each <= most for each in alarms)
        target = f"≥ {least}" if least else f"≤ {most}" if most < 100 else ""
        alarms, runs = (" / ".join(f"{each:.1f}" for each in pair) for pair in (alarms, runs))
        print(f"| {name.strip()} | {alarms} | {target} | {runs} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
