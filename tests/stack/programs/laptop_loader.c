// A Level Zero loader with what the software device cannot be: an NPU, listed first, and two
// unlike GPUs with a tile each. Each device has a driver of its own.
#include <stdio.h>
#include <ze_api.h>

static struct device {
    const char *name, *extension;
    ze_device_type_t type;
    uint32_t driver_version;
    char tile;
} devices[] = {
    {"AI Boost", "ZE_extension_graph", ZE_DEVICE_TYPE_VPU, 0x01000007},
    {"UHD", "ZE_extension_old", ZE_DEVICE_TYPE_GPU, 0x01030001},
    {"Arc", "ZE_extension_new", ZE_DEVICE_TYPE_GPU, 0x010f0002},
};

ze_result_t zeDriverGet(uint32_t *count, ze_driver_handle_t *drivers) {
    *count = sizeof devices / sizeof *devices;
    for (uint32_t i = 0; drivers && i < *count; i++)
        drivers[i] = (void *)&devices[i].driver_version;
    return ZE_RESULT_SUCCESS;
}

static struct device *device_of(ze_driver_handle_t driver) {
    return &devices[((char *)driver - (char *)devices) / sizeof *devices];
}

ze_result_t zeDriverGetProperties(ze_driver_handle_t driver, ze_driver_properties_t *properties) {
    properties->driverVersion = device_of(driver)->driver_version;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDriverGetExtensionProperties(ze_driver_handle_t driver, uint32_t *count,
                                           ze_driver_extension_properties_t *extensions) {
    *count = 1;
    if (extensions)
        snprintf(extensions->name, sizeof extensions->name, "%s", device_of(driver)->extension);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGet(ze_driver_handle_t driver, uint32_t *count, ze_device_handle_t *found) {
    *count = 1;
    if (found)
        *found = (void *)device_of(driver);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetSubDevices(ze_device_handle_t device, uint32_t *count,
                                  ze_device_handle_t *tiles) {
    *count = 1;
    if (tiles)
        *tiles = (void *)&((struct device *)device)->tile;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetProperties(ze_device_handle_t handle, ze_device_properties_t *properties) {
    const struct device *device = (void *)handle;
    properties->type = device->type;
    snprintf(properties->name, sizeof properties->name, "%s", device->name);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListCreateImmediate(ze_context_handle_t context, ze_device_handle_t device,
                                         const ze_command_queue_desc_t *description,
                                         ze_command_list_handle_t *list) {
    static uintptr_t made;
    *list = (void *)++made;
    return ZE_RESULT_SUCCESS;
}
