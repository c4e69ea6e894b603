"""Noticing that an H.264 picture has gone missing. FFmpeg's decoder carries on with a smeared one, and says nothing.

Every slice states its `frame_num`, which rises by one after each reference picture (ITU-T H.264, 7.3.2.1 and 7.3.3).
"""

from collections.abc import Iterator

_START_CODE = b"\0\0\1"
_SLICE, _IDR_SLICE, _SEQUENCE_PARAMETERS = 1, 5, 7
_PLAIN_PROFILES = (66, 77, 88)  # their parameters name no chroma format
_HEADER_BYTES = 64


class _Bits:
    def __init__(self, unit: bytes) -> None:
        payload = unit[1:].replace(b"\0\0\3", b"\0\0")
        self._value, self._left = int.from_bytes(payload), 8 * len(payload)

    def take(self, count: int) -> int:
        self._left -= count
        taken, self._value = divmod(self._value, 1 << self._left)  # ValueError past the end
        return taken

    def golomb(self) -> int:
        zeros = self._left - self._value.bit_length()
        return self.take(2 * zeros + 1) - 1


class Continuity:
    def __init__(self, extradata: bytes | None) -> None:
        self._length_bytes = 0
        self._number_bits: int | None = None
        self._last: int | None = None
        self._next: int | None = None
        if extradata and extradata[0] == 1 and len(extradata) > 8:  # MP4's form: lengths in place of start codes
            self._length_bytes = (extradata[4] & 3) + 1
            self._read(extradata[8:])
        elif extradata:
            self.follows(extradata)

    def follows(self, packet: bytes) -> bool:
        """Whether its number follows the last packet's. Only a keyframe's need not."""
        return next((verdict for unit in self._units(packet) if (verdict := self._read(unit)) is not None), True)

    def _units(self, packet: bytes) -> Iterator[bytes]:
        """The first bytes of each unit."""
        at = 0
        while self._length_bytes and (start := at + self._length_bytes) < len(packet):
            yield packet[start : start + _HEADER_BYTES]
            at = start + int.from_bytes(packet[at:start])
        while not self._length_bytes and 3 <= (at := packet.find(_START_CODE, at) + 3) < len(packet):
            yield packet[at : at + _HEADER_BYTES]

    def _read(self, unit: bytes) -> bool | None:
        """For a slice, whether it follows. What cannot be read is left for the decoder to judge."""
        kind = unit[0] & 31
        try:
            if kind == _SEQUENCE_PARAMETERS:
                self._number_bits = None
                self._number_bits = _frame_number_bits(_Bits(unit))
            elif kind in (_SLICE, _IDR_SLICE) and self._number_bits:
                return self._count(_Bits(unit), self._number_bits, is_reference=unit[0] >= 32)
        except ValueError:
            self._last = None
        return None

    def _count(self, bits: _Bits, number_bits: int, is_reference: bool) -> bool:
        for _ in ("first_mb_in_slice", "slice_type", "pic_parameter_set_id"):
            bits.golomb()
        number = bits.take(number_bits)
        follows = self._last is None or number in (self._last, self._next)  # a frame's two fields share a number
        self._last, self._next = number, (number + is_reference) % (1 << number_bits)
        return follows


def _frame_number_bits(bits: _Bits) -> int | None:
    """None where the numbers prove nothing, or follow rare features that are not read here."""
    profile = bits.take(24) >> 16
    bits.golomb()  # seq_parameter_set_id
    if profile not in _PLAIN_PROFILES:
        if bits.golomb() == 3 and bits.take(1):  # separate colour planes
            return None
        bits.golomb(), bits.golomb()  # bit depths
        if bits.take(2) & 1:  # scaling matrices
            return None
    number_bits = bits.golomb() + 4
    order_type = bits.golomb()
    if order_type == 1 or number_bits > 16:
        return None
    if order_type == 0:
        bits.golomb()  # log2_max_pic_order_cnt_lsb
    bits.golomb()  # max_num_ref_frames
    return None if bits.take(1) else number_bits  # gaps_in_frame_num_value_allowed_flag
