"""What ends a step. The bits are those of Opticks."""

from enum import IntFlag


class Flag(IntFlag):
    CK = 0x1  # born as Cherenkov light
    SI = 0x2  # born as scintillation light
    TO = 0x4  # born in any other way
    AB = 0x8  # absorbed in the bulk
    RE = 0x10  # emitted again by a wavelength shifter
    SC = 0x20  # scattered
    SD = 0x40  # detected
    SA = 0x80  # absorbed at a surface
    DR = 0x100  # reflected diffusely
    SR = 0x200  # reflected by a mirror
    BR = 0x400  # reflected by a change of index
    BT = 0x800  # passed through a boundary
    NA = 0x1000  # lost by the navigator
    EC = 0x2000  # reserved by Opticks
    EL = 0x4000  # reserved by Opticks
    MI = 0x8000  # left the world


FATES = ("detected", "absorbed", "escaped", "cut", "lost")
FATE_OF_FLAG = {Flag.SD: "detected", Flag.AB: "absorbed", Flag.SA: "absorbed", Flag.MI: "escaped", Flag.NA: "lost"}
"""A photon that ends with any other flag was cut."""

HISTORY_LENGTH = 32  # flags that `seq` keeps, birth first
MAX_CASCADE = 4096  # the greatest product of the numbers that WLS emits along a photon's ancestry
