"""The value of `--device`, in a request and in a trace."""

DEVICE_KINDS = ("soft", "intel-sim", "system")


class DeviceChoice(str):
    """Text such as `soft:bmg`, taken apart once. It is shown and stored as it was written."""

    def __init__(self, text: str) -> None:
        # The detail is the profile of `soft`, or the driver's folder for `intel-sim`.
        self.kind, _, self.detail = text.partition(":")

    @property
    def takes_detail(self) -> bool:
        return self.kind in ("soft", "intel-sim")
