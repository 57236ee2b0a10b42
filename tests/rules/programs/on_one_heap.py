"""Copies from where an allocation was freed, with or without other memory there: CASE [faulty]"""

import sys

from callproof.api.kit import ze

case, faulty = sys.argv[1], sys.argv[2:]
ze.zeInit()
if case == "registered":
    own = ze.zeMemAllocHost(None, {}, 4096) + 8192
    link = {"stype": "EXTERNAL_MEMMAP_SYSMEM_EXT_DESC", "pSystemMemory": own, "size": 4096}
    freed = ze.zeMemAllocHost(None, {"pNext": None if faulty else [link]}, 4096)
else:
    freed = ze.zeMemAllocDevice(None, {}, 4096, 4096, None)
ze.zeMemFree(None, freed)
if case == "imported" and not faulty:
    ze.zeMemOpenIpcHandle(None, None, {})
if case == "global" and not faulty:
    ze.zeModuleGetGlobalPointer(None, "total", pptr=True)
ze.zeCommandListAppendMemoryCopy(ze.zeCommandListCreate(None, None, {}), bytearray(8), freed, 8)
