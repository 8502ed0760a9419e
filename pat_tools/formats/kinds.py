"""What kind of file a name promises, and what kind a file's first bytes show it to be."""

import os
import re

AUDIO_ENDINGS = frozenset(
    """
    .3g2 .3ga .3gp .3gpp .aac .ac3 .adts .aif .aifc .aiff .amr .ape .asf .au .avi .awb .bwf .caf .dss
    .eac3 .flac .flv .m2ts .m4a .m4b .m4r .m4v .mka .mkv .mov .mp2 .mp3 .mp4 .mpeg .mpg .mpga .mts .mxf
    .nist .nsp .oga .ogg .ogv .opus .qta .rf64 .snd .sph .spx .ts .tta .vob .voc .w64 .wav .wave .weba
    .webm .wma .wmv .wv
    """.split()  # noqa: SIM905
)
RAW_ENDINGS = frozenset({".raw", ".pcm"})
HEADERLESS_ENDINGS = RAW_ENDINGS | {".wv1", ".wv2"}  # and shorten-coded, which we do not read
# Starts that raw samples are all but sure not to have. An MP3 frame's is too short for that.
HEADER_START = re.compile(
    rb"RIF[FX]|RF64|riff|FORM|fLaC|caff|NIST_1A|\.snd|#!AMR|....(?:ftyp|moov|mdat|wide)|\x1aE\xdf\xa3|0&\xb2u|"
    rb"ID3[\2-\4]\0|OggS",
    re.DOTALL,
)
COMPRESSED_START = re.compile(rb"ID3|\xff[\xe0-\xff]|OggS")

CSV, WAV, HDF5, TEXTGRID, PITCHTIER = "CSV", "WAV", "HDF5", "a TextGrid", "a PitchTier"
ARCHIVE, INDEX, PICTURE, RECORDING = "a Kaldi archive", "the index of a Kaldi archive", "a picture", "audio"
NPZ, RTTM = "NPZ", "RTTM"
# The formats that we write, by their endings.
WRITTEN = {".csv": CSV, ".wav": WAV, ".wave": WAV, ".textgrid": TEXTGRID, ".pitchtier": PITCHTIER}
WRITTEN |= {".h5": HDF5, ".hdf5": HDF5, ".npz": NPZ, ".ark": ARCHIVE, ".scp": INDEX, ".rttm": RTTM}
WRITTEN |= dict.fromkeys([".png", ".pdf", ".svg"], PICTURE)
# The endings of other formats that are not sound.
OTHER_ENDINGS = frozenset(
    """
    .7z .arrow .bmp .bz2 .ckpt .collection .ctm .db .doc .docx .durationtier .eaf .feather .formant .gif
    .gz .heic .htk .html .intensity .jpeg .jpg .json .jsonl .lab .mat .mfc .mfcc .mlf .npy .ods .odt
    .onnx .parquet .phn .pickle .pitch .pkl .pptx .pt .pth .py .pyc .rda .rdata .rds .safetensors
    .sqlite .srt .tar .tgz .tif .tiff .tsv .vtt .webp .xls .xlsx .xml .xz .yaml .yml .zip .zst
    """.split()  # noqa: SIM905
)
KNOWN_ENDINGS = AUDIO_ENDINGS | HEADERLESS_ENDINGS | OTHER_ENDINGS | WRITTEN.keys()
HEAD_BYTES = 4096
_SIGNATURES = {
    WAV: rb"RIFF....WAVE",
    RECORDING: HEADER_START.pattern + rb"|ID3|\xff[\xe0-\xfd]",
    HDF5: rb"\x89HDF",
    NPZ: rb"PK\x03\x04.{26}[^\0]{1,200}\.npy",
    PICTURE: rb"\x89PNG|%PDF|\xff\xd8\xff|<\?xml.*<svg",
    ARCHIVE: rb"\S+ \0B",
    RTTM: rb"(?:SPEAKER|SPKR-INFO) [^\n]+ <NA> ",
    INDEX: rb"\S+ [^\n]+:\d+\n",
    TEXTGRID: rb'[^\n]*"ooTextFile[^\n]*\n[^\n]*"TextGrid"',
    PITCHTIER: rb'[^\n]*"ooTextFile[^\n]*\n[^\n]*"PitchTier"',
    CSV: rb'(?:\xef\xbb\xbf)?"?\w*"?(?:,"?\w+"?)+\r?\n',
}


def ending(path: str | os.PathLike[str]) -> str:
    return os.path.splitext(path)[1].lower()


def recognize(head: bytes) -> str | None:
    """The kind of a file that starts so, if it is one that we write or a recording."""
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):  # Praat saves UTF-16.
        head = head.decode("utf-16", "ignore").encode()
    return next((kind for kind, start in _SIGNATURES.items() if re.match(start, head, re.DOTALL)), None)


def could_be_recording(path: str) -> bool:
    """For a file without one of the `AUDIO_ENDINGS`: it is neither text nor of a kind that has no sound."""
    if ending(path) in (KNOWN_ENDINGS - HEADERLESS_ENDINGS) or not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            head = file.read(HEAD_BYTES)
    except OSError:
        return True
    is_text = head.startswith((b"\xff\xfe", b"\xfe\xff")) or not re.search(rb"[\0-\x08\x0e-\x19]", head)
    kind = recognize(head)
    return ending(path) in HEADERLESS_ENDINGS or kind in (WAV, RECORDING) or not (kind or is_text)
