#include "roles.h"

#include <string.h>

#include "plan.h"
#include "text.h"

// What a library's dynamic symbols show.
struct signs {
    bool can_forward; // it imports dlsym, as whatever stands in front of a loader must
    bool ze_function, ze_tables, ze_loader_init, ze_component_version;
    bool cl_function, cl_lookup, cl_platforms, cl_drivers_own;
    bool ur_entry;
};

static bool is(const char *name, const char *wanted) { return strcmp(name, wanted) == 0; }

static void see_export(struct signs *signs, const char *name) {
    if (starts_with(name, "ze")) {
        signs->ze_function |= table_function(plan_next_table(API_ZE, NULL), name) != NULL;
        signs->ze_tables |= is(name, "zeGetGlobalProcAddrTable");
        signs->ze_loader_init |= is(name, "zeLoaderInit");
        signs->ze_component_version |= is(name, "zelLoaderGetVersion");
    } else if (starts_with(name, "cl")) {
        signs->cl_function |= table_function(plan_next_table(API_CL, NULL), name) != NULL;
        signs->cl_lookup |= is(name, "clGetExtensionFunctionAddress");
        signs->cl_platforms |= is(name, "clGetPlatformIDs");
        // Intel's driver for CPUs exports all that a loader does, and its own extensions.
        signs->cl_drivers_own |= is(name, "clIcdGetPlatformIDsKHR") || strstr(name, "INTEL");
    } else if (starts_with(name, "ur")) {
        signs->ur_entry |= is(name, "urLoaderInit") || is(name, "urGetAdapterProcAddrTable");
    }
}

static struct signs signs_of(const struct library *library) {
    struct signs signs = {0};
    for (size_t i = 0; i < library->symbol_count; i++) {
        const char *name = library->strings + library->symbols[i].st_name;
        if (library->symbols[i].st_shndx != SHN_UNDEF)
            see_export(&signs, name);
        else
            signs.can_forward |= is(name, "dlsym") || is(name, "dlvsym");
    }
    return signs;
}

// A library that implements an API by itself counts as its loader. One that only stands in front
// of the loader does not: the trace shows what that passes on.
static unsigned level_zero_role(const struct signs *signs, const char *soname) {
    if (signs->ze_loader_init || starts_with(soname, "libze_loader.so"))
        return ZE_LOADER;
    if (signs->ze_tables)
        return signs->ze_component_version ? ZE_LAYER : ZE_DRIVER;
    return signs->ze_function && !signs->can_forward ? ZE_LOADER : 0;
}

static unsigned opencl_role(const struct signs *signs, const char *soname) {
    if (starts_with(soname, "libOpenCL.so"))
        return CL_LOADER;
    if (signs->cl_lookup)
        return signs->cl_platforms && !signs->cl_drivers_own && !signs->ze_tables ? CL_LOADER
                                                                                  : CL_DRIVER;
    return signs->cl_function && !signs->can_forward ? CL_LOADER : 0;
}

unsigned roles_of(const struct library *library) {
    // By name where exports do not tell: SYCL hides its UR, and XPTI's stub has the dispatcher's.
    static const struct {
        const char *soname;
        enum role role;
    } NAMED[] = {
        {"libur_", UR_PART},           {"libsycl", UR_PART}, {"libxptifw", XPTI_DISPATCHER},
        {"libcallproof_hooks", HOOKS}, {"libc.so", LIBC},
    };
    if (is_program(library->map))
        return 0; // its calls to its own functions pass through no symbol
    struct signs signs = signs_of(library);
    unsigned roles = level_zero_role(&signs, library->soname) |
                     opencl_role(&signs, library->soname) | (signs.ur_entry ? UR_PART : 0);
    for (size_t i = 0; i < sizeof NAMED / sizeof *NAMED; i++)
        if (starts_with(library->soname, NAMED[i].soname))
            roles |= NAMED[i].role;
    return roles;
}

// A program may set one of the loader's variables, but has no use for its adapters' file names.
bool embeds_ur(const struct link_map *map) {
    return library_mentions(map, "UR_ADAPTERS_FORCE_LOAD") &&
           library_mentions(map, "libur_adapter_");
}
