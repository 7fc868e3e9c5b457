"""Word errors for the web UI."""

import msgspec
from starlette.responses import Response

from underpaint.errors import Remedy, UnderpaintError
from underpaint.ui.schema import ErrorResponse

# Each quoted name is the label of a control. Remedies for options that the web UI lacks are left out.
REMEDY_WORDING = {
    Remedy.REPLACE_SECRET: "check “Overwrite earlier secrets”",
    Remedy.PROVIDE_KEY: "type a passphrase or press “Load”",
    Remedy.GENERATE_KEY: "press “Generate”",
    Remedy.PROVIDE_SECRET: "press “Add text” or “Add files”",
    Remedy.LOWER_PSNR: "lower “Minimum quality” under “Options”",
    Remedy.FIT_IMAGES: "choose “Compress images to fit” under “Options”",
    Remedy.USE_CODED_METHOD: "choose “Exact” under “Options”",
    Remedy.USE_HIDE: "use the “Hide” tab",
    Remedy.GENERATE_KEY_PAIR: "generate one in the “Key pair” tab",
    Remedy.PROVIDE_KEY_PASSPHRASE: "fill in “Password of the private key”",
    Remedy.USE_PNG: "choose “PNG file”",
    Remedy.USE_ROBUST: "choose “Chat app or social site”",
    Remedy.SPLIT_OVER_COVERS: "press “Add photos”",
}


def describe_error(error: UnderpaintError) -> ErrorResponse:
    remedies = [remedy.name for remedy in error.remedies]
    return ErrorResponse(type(error).__name__, str(error), error.format_hint(REMEDY_WORDING), remedies)


def create_error_response(error: ErrorResponse, status_code: int) -> Response:
    return Response(msgspec.json.encode(error), status_code, media_type="application/json")
