// The zeCommandListAppendImage* functions: each is a copy of a box of bytes.
#include "entry.h"
#include "image.h"
#include "list.h"

namespace device {
namespace {

using Region = const ze_image_region_t *;
using Waits = ze_event_handle_t *;

// Without pitches, the rows follow each other.
Copy::Side inMemory(const void *address, const Image &image, const ze_image_region_t &region,
                    size_t rowPitch, size_t slicePitch) {
    require(address, ZE_RESULT_ERROR_INVALID_NULL_POINTER);
    if (!rowPitch)
        rowPitch = region.width * image.texel;
    return {static_cast<std::byte *>(const_cast<void *>(address)), rowPitch,
            slicePitch ? slicePitch : rowPitch * region.height, pin(address)};
}

Copy box(Copy::Side to, Copy::Side from, const Image &image, const ze_image_region_t &region) {
    return {std::move(to), std::move(from), region.width * image.texel, region.height,
            region.depth};
}

void copyRegion(CommandList &list, Image &to, Image &from, Region toRegion, Region fromRegion,
                Event *signal, uint32_t waitCount, Waits waits) {
    const auto target = to.checked(toRegion), source = from.checked(fromRegion);
    require(to.texel == from.texel && target.width == source.width &&
            target.height == source.height && target.depth == source.depth);
    list.append(box(to.at(target), from.at(source), from, source), {signal, waitCount, waits});
}

void copy(CommandList &list, Image &to, Image &from, Event *signal, uint32_t waitCount,
          Waits waits) {
    copyRegion(list, to, from, nullptr, nullptr, signal, waitCount, waits);
}

void readPitched(CommandList &list, void *to, Image &from, Region given, uint32_t rowPitch,
                 uint32_t slicePitch, Event *signal, uint32_t waitCount, Waits waits) {
    const auto region = from.checked(given);
    list.append(
        box(inMemory(to, from, region, rowPitch, slicePitch), from.at(region), from, region),
        {signal, waitCount, waits});
}

void writePitched(CommandList &list, Image &to, const void *from, Region given, uint32_t rowPitch,
                  uint32_t slicePitch, Event *signal, uint32_t waitCount, Waits waits) {
    const auto region = to.checked(given);
    list.append(box(to.at(region), inMemory(from, to, region, rowPitch, slicePitch), to, region),
                {signal, waitCount, waits});
}

void read(CommandList &list, void *to, Image &from, Region region, Event *signal,
          uint32_t waitCount, Waits waits) {
    readPitched(list, to, from, region, 0, 0, signal, waitCount, waits);
}

void write(CommandList &list, Image &to, const void *from, Region region, Event *signal,
           uint32_t waitCount, Waits waits) {
    writePitched(list, to, from, region, 0, 0, signal, waitCount, waits);
}

} // namespace

Entries imageCopyEntries() {
    return {
        ENTRY(zeCommandListAppendImageCopy, copy),
        ENTRY(zeCommandListAppendImageCopyRegion, copyRegion),
        ENTRY(zeCommandListAppendImageCopyToMemory, read),
        ENTRY(zeCommandListAppendImageCopyToMemoryExt, readPitched),
        ENTRY(zeCommandListAppendImageCopyFromMemory, write),
        ENTRY(zeCommandListAppendImageCopyFromMemoryExt, writePitched),
    };
}

} // namespace device
