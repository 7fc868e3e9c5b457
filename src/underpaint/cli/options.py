"""The options that several commands share, and the option that each `Remedy` stands for."""

from pathlib import Path

from click import Choice, option

from underpaint.errors import Remedy

PASSPHRASE_VARIABLE = "UNDERPAINT_PASSPHRASE"

image_output = option(
    "--output", "-o", required=True, metavar="OUT", help="A .png or .jpg file, a directory/, or - for stdout."
)
image_format = option(
    "--format",
    type=Choice(["png", "jpeg"]),
    help="Where OUT has no suffix. Default: jpeg for a JPEG or HEIC input if the secret fits.",
)
key_files = option(
    "--key-file",
    "key_files",
    type=Path,
    multiple=True,
    metavar="FILE",
    help=f"A file with a key. Otherwise {PASSPHRASE_VARIABLE}, or a prompt.",
)
recipients = option(
    "--recipient",
    "-r",
    "recipients",
    multiple=True,
    metavar="KEY|FILE",
    help="Encrypt to this age or ssh-ed25519 public key. Repeatable.",
)
stdin_name = option("--name", "stdin_name", help="The file name of a secret from stdin. Default: secret.bin.")
robust = option("--robust", is_flag=True, help="Make a small secret survive chat apps, which scale and recompress.")
max_size = option("--max-size", type=int, metavar="PIXELS", help="Scale the image down to this longer side first.")
keep_metadata = option("--keep-metadata", is_flag=True, help="Keep EXIF and XMP, including any GPS position.")
psnr = option("--psnr", type=float, metavar="DB", help="The cover's minimum PSNR. Default: 40.")
model = option("--model", type=Path, metavar="DIRECTORY", help="Weights that `underpaint train` wrote.")
force = option("--force", is_flag=True, help="Replace an existing file, or a secret under the same key.")
as_json = option("--json", "as_json", is_flag=True, help="Print the result as one JSON object.")
quiet = option("--quiet", "-q", is_flag=True, help="Print only results, errors and paths that you did not name.")

COMMAND_WORDING = {
    Remedy.OVERWRITE_FILE: "replace the file with --force",
    Remedy.REPLACE_SECRET: "replace the secret with --force",
    Remedy.PROVIDE_KEY: f"give a key with --key-file FILE, in {PASSPHRASE_VARIABLE}, or at the prompt on a terminal",
    Remedy.GENERATE_KEY: "generate a key with `underpaint keygen`",
    Remedy.PROVIDE_SECRET: "name a file, or give --text",
    Remedy.PROVIDE_MODEL: "give the directory of the weights as --model",
    Remedy.LOWER_PSNR: "give a lower --psnr",
    Remedy.FIT_IMAGES: "give --fit to compress secret images",
    Remedy.USE_CODED_METHOD: "give --method coded",
    Remedy.USE_HIDE: "use `underpaint hide`",
    Remedy.USE_REFERENCE_COLORS: "give a color image as --colors-from",
    Remedy.OMIT_COVER_RECOVERY: "omit --cover",
    Remedy.GENERATE_KEY_PAIR: "generate one with `underpaint keygen --pair`",
    Remedy.PROVIDE_KEY_PASSPHRASE: "type its passphrase at the prompt, on a terminal",
    Remedy.USE_PNG: "name the output .png",
    Remedy.USE_ROBUST: "give --robust",
    Remedy.SPLIT_OVER_COVERS: "give a directory of covers",
}
