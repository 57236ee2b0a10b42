// Images and samplers.
//
// An image's texels lie row after row in the host's memory, where the device copies them itself.
// A kernel gets an OpenCL image over the same memory, which Intel's CPU runtime uses in place.
#pragma once

#include "command.h"
#include "object.h"

namespace device {

struct Texels;

struct Image : Object<Image, ze_image_handle_t> {
    Image(const ze_image_desc_t &desc, std::shared_ptr<Texels> texels);
    ~Image();

    // The layers of an array are its last dimension.
    ze_image_region_t whole() const { return {0, 0, 0, extent[0], extent[1], extent[2]}; }

    // The region as copies take it: all of the image if there is none. Fails unless it lies inside.
    ze_image_region_t checked(const ze_image_region_t *region) const;

    Copy::Side at(const ze_image_region_t &region);

    cl_mem forKernel();

    const ze_image_type_t type;
    const ze_image_format_t format;
    const std::array<uint32_t, 3> extent;
    const size_t texel, rowPitch, slicePitch;
    const std::shared_ptr<Texels> texels; // Which its views share.

private:
    cl_mem id = nullptr;
};

struct Sampler : Object<Sampler, ze_sampler_handle_t> {
    explicit Sampler(const ze_sampler_desc_t &desc) : desc(desc) {}
    ~Sampler();

    cl_sampler forKernel();

private:
    const ze_sampler_desc_t desc;
    cl_sampler id = nullptr;
};

// Makes OpenCL's object for that handle the argument. The pin keeps it for pending work.
Pin bindImage(Argument &argument, const void *handle);
Pin bindSampler(Argument &argument, const void *handle);

} // namespace device
