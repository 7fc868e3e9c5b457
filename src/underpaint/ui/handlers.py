"""The endpoints that read or make images, each from a validated request to its response."""

import hashlib
import io
import zipfile
from collections.abc import Sequence

import underpaint
from underpaint.errors import Remedy, UsageError
from underpaint.imaging.decoding import load_raster
from underpaint.results import Hidden, HiddenSet
from underpaint.secret import Secret
from underpaint.system.filenames import deduplicate_filenames, sanitize_filename
from underpaint.ui import schema
from underpaint.ui.display import amplify_difference, attach_file, render_thumbnail
from underpaint.ui.inputs import convert_embed_options, convert_hints, convert_secret, open_image
from underpaint.ui.messages import Attachment


def describe_image(request: schema.ImageRequest) -> schema.ImageResponse:
    raster = open_image(request.image).raster
    thumbnail = render_thumbnail(raster.to_gray() if request.is_gray else raster)
    return schema.ImageResponse(*raster.size, raster.source_format, raster.is_lossy_source, raster.notices, thumbnail)


def render_candidates(request: schema.CandidatesRequest) -> schema.CandidatesResponse:
    preview = underpaint.preview(
        open_image(request.image),
        request.count,
        seed=request.first_seed,
        saturation=request.saturation,
        hints=convert_hints(request.hints),
    )
    return schema.CandidatesResponse([attach_file(content) for content in preview.pictures])


def hide_secrets(request: schema.HideRequest) -> schema.EmbedResponse:
    covers = [open_image(cover) for cover in request.covers]
    result = underpaint.hide(
        covers if len(covers) > 1 else covers[0],
        [convert_secret(secret) for secret in request.secrets],
        method="sdrnn" if request.method == "sdrnn" else "coded",
        fit=request.method == "fit",
        psnr=request.psnr,
        **convert_embed_options(request),
    )
    return _describe_result(result)


def colorize_image(request: schema.ColorizeRequest) -> schema.EmbedResponse:
    if len(request.secrets) > 1:
        raise UsageError(f"a colorized image holds one secret, not {len(request.secrets)}", "", Remedy.USE_HIDE)
    result = underpaint.colorize(
        open_image(request.image),
        convert_secret(request.secrets[0]) if request.secrets else None,
        seed=request.seed,
        saturation=request.saturation,
        hints=convert_hints(request.hints),
        **convert_embed_options(request),
    )
    return _describe_result(result)


def render_difference(request: schema.DifferenceRequest) -> schema.DifferenceResponse:
    stego = load_raster(request.stego.content.content, request.stego.name)
    difference, gain = amplify_difference(open_image(request.cover).raster, stego)
    return schema.DifferenceResponse(render_thumbnail(difference), gain)


def reveal_secrets(request: schema.RevealRequest) -> schema.RevealResponse:
    images = [open_image(image) for image in request.images]
    revealed = underpaint.reveal(
        images if len(images) > 1 else images[0], key=request.keys, key_passphrase=request.key_passphrase or None
    )
    names = deduplicate_filenames(
        secret.name if secret.entries is None else f"{secret.name}.zip" for secret in revealed.secrets
    )
    secrets = list(map(_describe_secret, revealed.secrets, names, strict=True))
    return schema.RevealResponse(secrets, revealed.margin, revealed.notices)


def create_archive(request: schema.ArchiveRequest) -> schema.ArchiveResponse:
    names = deduplicate_filenames(sanitize_filename(file.name) for file in request.files)
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, file in zip(names, request.files, strict=True):
            archive.writestr(name, file.content.content)
    return schema.ArchiveResponse(Attachment(buffer.getvalue()))


def _describe_result(result: Hidden | HiddenSet) -> schema.EmbedResponse:
    images: Sequence[Hidden] = result.images if isinstance(result, HiddenSet) else [result]
    files = [
        schema.StegoImage(image.name, attach_file(image.data), image.psnr, hashlib.sha256(image.data).hexdigest())
        for image in images
    ]
    copies = [schema.LossyCopy(quality.name, quality.psnr) for quality in result.secrets]
    return schema.EmbedResponse(files, result.bytes, result.is_discreet, copies, result.notices)


def _describe_secret(secret: Secret, name: str) -> schema.RevealedSecret:
    if (entries := secret.entries) is None:
        return schema.RevealedSecret(name, attach_file(secret.data), secret.text, None)
    return schema.RevealedSecret(name, Attachment(secret.to_zip()), None, [entry.path for entry in entries])
