// Mutable command lists: changing a recorded command in place.
#include "config.h"
#include "entry.h"
#include "list.h"

namespace device {
namespace {

constexpr uint32_t kernelSwap = ZE_MUTABLE_COMMAND_EXP_FLAG_KERNEL_INSTRUCTION;

void nextIdWithKernels(CommandList &list, const ze_mutable_command_id_exp_desc_t &desc,
                       uint32_t kernelCount, ze_kernel_handle_t *handles, uint64_t &id) {
    require(list.isMutable);
    const uint32_t flags = desc.flags ? desc.flags : config().mutableFlags & ~kernelSwap;
    const auto kernels = array(handles, kernelCount);
    require(!(flags & kernelSwap) || !kernels.empty());
    requireSupport(!(flags & ~config().mutableFlags));
    std::ranges::for_each(kernels, Kernel::from);
    list.mutableCommands.push_back({list.commands.size(), flags, {kernels.begin(), kernels.end()}});
    id = list.mutableCommands.size();
}

void nextId(CommandList &list, const ze_mutable_command_id_exp_desc_t &desc, uint64_t &id) {
    nextIdWithKernels(list, desc, 0, nullptr, id);
}

Command &commandToChange(CommandList &list, uint64_t id, uint32_t change) {
    require(1 <= id && id <= list.mutableCommands.size());
    const MutableCommand &declared = list.mutableCommands[id - 1];
    require(declared.flags & change && declared.index < list.commands.size());
    return list.commands[declared.index];
}

Launch &launchToChange(CommandList &list, uint64_t id, uint32_t change) {
    auto *launch = std::get_if<Launch>(&commandToChange(list, id, change).operation);
    require(launch);
    return *launch;
}

void change(CommandList &list, const ze_mutable_kernel_argument_exp_desc_t &desc) {
    Launch &launch =
        launchToChange(list, desc.commandId, ZE_MUTABLE_COMMAND_EXP_FLAG_KERNEL_ARGUMENTS);

    launch.setArgument(desc.argIndex, desc.argSize, desc.pArgValue);
}

void change(CommandList &list, const ze_mutable_group_count_exp_desc_t &desc) {
    require(desc.pGroupCount, ZE_RESULT_ERROR_INVALID_NULL_POINTER);
    launchToChange(list, desc.commandId, ZE_MUTABLE_COMMAND_EXP_FLAG_GROUP_COUNT).groupCount =
        *desc.pGroupCount;
}

void change(CommandList &list, const ze_mutable_group_size_exp_desc_t &desc) {
    launchToChange(list, desc.commandId, ZE_MUTABLE_COMMAND_EXP_FLAG_GROUP_SIZE)
        .setGroupSize(desc.groupSizeX, desc.groupSizeY, desc.groupSizeZ);
}

void change(CommandList &list, const ze_mutable_global_offset_exp_desc_t &desc) {
    launchToChange(list, desc.commandId, ZE_MUTABLE_COMMAND_EXP_FLAG_GLOBAL_OFFSET).offset = {
        desc.offsetX, desc.offsetY, desc.offsetZ};
}

void updateCommands(CommandList &list, const ze_mutable_commands_exp_desc_t &desc) {
    for (const void *next = desc.pNext; next; next = readLink(next).next) {
        switch (readLink(next).stype) {
        case ZE_STRUCTURE_TYPE_MUTABLE_KERNEL_ARGUMENT_EXP_DESC:
            change(list, *static_cast<const ze_mutable_kernel_argument_exp_desc_t *>(next));
            break;
        case ZE_STRUCTURE_TYPE_MUTABLE_GROUP_COUNT_EXP_DESC:
            change(list, *static_cast<const ze_mutable_group_count_exp_desc_t *>(next));
            break;
        case ZE_STRUCTURE_TYPE_MUTABLE_GROUP_SIZE_EXP_DESC:
            change(list, *static_cast<const ze_mutable_group_size_exp_desc_t *>(next));
            break;
        case ZE_STRUCTURE_TYPE_MUTABLE_GLOBAL_OFFSET_EXP_DESC:
            change(list, *static_cast<const ze_mutable_global_offset_exp_desc_t *>(next));
            break;
        }
    }
}

void updateSignal(CommandList &list, uint64_t id, Event *event) {
    Command &command = commandToChange(list, id, ZE_MUTABLE_COMMAND_EXP_FLAG_SIGNAL_EVENT);
    list.checkSignal(event);
    command.signal = CommandList::signalFor(event);
}

void updateWaits(CommandList &list, uint64_t id, uint32_t count, ze_event_handle_t *handles) {
    Command &command = commandToChange(list, id, ZE_MUTABLE_COMMAND_EXP_FLAG_WAIT_EVENTS);
    require(count <= list.mutableCommands[id - 1].waitCount);
    command.waits = CommandList::waitsFor(Events(nullptr, count, handles).waits);
}

void updateKernels(CommandList &list, uint32_t count, uint64_t *ids, ze_kernel_handle_t *handles) {
    for (auto handle = array(handles, count).begin(); const uint64_t id : array(ids, count)) {
        Launch &launch = launchToChange(list, id, kernelSwap);
        require(std::ranges::count(list.mutableCommands[id - 1].kernels, *handle));
        // The arguments and the groups must be given again.
        launch = Launch(Kernel::from(*handle++).launch.code);
    }
}

void isMutable(CommandList &list, ze_bool_t &answer) { answer = list.isMutable; }

} // namespace

Entries mutableEntries() {
    constexpr auto lists = extension::mutableLists;
    return {
        ENTRY_OF(lists, zeCommandListGetNextCommandIdExp, nextId),
        ENTRY_OF(lists, zeCommandListGetNextCommandIdWithKernelsExp, nextIdWithKernels),
        ENTRY_OF(lists, zeCommandListUpdateMutableCommandsExp, updateCommands),
        ENTRY_OF(lists, zeCommandListUpdateMutableCommandSignalEventExp, updateSignal),
        ENTRY_OF(lists, zeCommandListUpdateMutableCommandWaitEventsExp, updateWaits),
        ENTRY_OF(lists, zeCommandListUpdateMutableCommandKernelsExp, updateKernels),
        ENTRY_OF(lists, zeCommandListIsMutableExp, isMutable),
    };
}

} // namespace device
