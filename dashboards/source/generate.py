"""Prints the JSON of the dashboard named on the command line."""

import argparse

from grafana_foundation_sdk.cog.encoder import JSONEncoder

import exporter
import fleet
import rollout

BUILDERS = {"fleet": fleet.build, "rollout": rollout.build, "exporter": exporter.build}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=BUILDERS)
    print(JSONEncoder(sort_keys=True, indent=2).encode(BUILDERS[parser.parse_args().name]()))
