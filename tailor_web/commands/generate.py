from argparse import SUPPRESS, ArgumentParser, Namespace
from pathlib import Path
from typing import get_args

from linkage.engine.io.yaml_settings import validate_settings
from linkage.engine.synthetic import GeneratorSettings, generate_records
from tailor_web.output_checks import check_no_user_columns


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="The directory for the files.")
    for name, setting in GeneratorSettings.model_fields.items():
        choices = get_args(setting.annotation) or None
        parser.add_argument(
            f"--{name.replace('_', '-')}",
            default=SUPPRESS,
            choices=choices,
            metavar=None if choices else "N" if setting.annotation is int else "SHARE",
            help=f"{setting.description} Default: {setting.default}.",
        )


def run(arguments: Namespace) -> None:
    values = {name: value for name, value in vars(arguments).items() if name in GeneratorSettings.model_fields}
    settings = validate_settings(values, GeneratorSettings, "generate")
    arguments.out.mkdir(parents=True, exist_ok=True)
    generated = generate_records(settings)
    for name, frame in generated.files().items():
        check_no_user_columns(arguments.out / name, frame.columns, "--out")
    for name, frame in generated.files().items():
        frame.write_csv(arguments.out / name)
    print(f"Wrote {settings.records:,} records and {generated.truth.height:,} true pairs to {arguments.out}.")
