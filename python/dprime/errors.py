"""dprime's errors. Each is also the built-in exception that a caller would expect."""


class DprimeError(Exception):
    """The base of every error that dprime raises on purpose."""


class InputError(DprimeError, ValueError):
    """An argument has a value that cannot be used."""


class InputTypeError(DprimeError, TypeError):
    """An argument is of the wrong kind."""


class NoVarianceError(InputError):
    """An observer's responses do not vary, so there is no d'."""


class PremiseError(InputError):
    """The images break a premise of d', so that any number from them would mislead."""


class SpecError(InputError):
    """A spec is malformed."""


class FileFormatError(InputError):
    """A file is damaged, ambiguous, or of a kind that cannot be read."""


class MissingFileError(DprimeError, FileNotFoundError):
    """A file or folder does not exist."""


class MissingPackageError(DprimeError, ImportError):
    """An optional package or decoder is not installed."""


class TooLargeError(InputError, MemoryError):
    """A request is past a stated limit, or needs more memory than there is."""


class FolderInUseError(DprimeError, FileExistsError):
    """A folder holds results or trials that the request would spoil."""


class StorageError(DprimeError, OSError):
    """Results could not be written."""
