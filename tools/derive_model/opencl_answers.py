"""The types of the answers to OpenCL's queries, which only its specification gives."""

# A type, and a pattern for the ends of the names of its queries. The first line that fits wins.
ANSWERS = (
    (None, "PROGRAM_(IL|BINARIES|SOURCE)|SPIRV_EXTEN.*"),
    ("cl_name_version[]", "WITH_VERSION|OPENCL_C_(ALL_VERSIONS|FEATURES)"),
    ("uint32_t", "NUMERIC_VERSION|NUM_(ARGS|DEVICES|MIP_LEVELS|SAMPLES)"),
    (
        "char[]",
        "PROFILE|VERSION|NAMES?|VENDOR|EXTENSIONS|BUILT_IN_KERNELS|VERSION_PASSED"
        "|BUILD_(OPTIONS|LOG)|KERNEL_ATTRIBUTES|ICD_SUFFIX_KHR",
    ),
    ("cl_platform_id", "DEVICE_PLATFORM"),
    ("cl_device_id[]", "(CONTEXT|PROGRAM)_DEVICES"),
    ("cl_device_id", "PARENT_DEVICE|QUEUE_DEVICE|ALLOC_DEVICE_INTEL"),
    ("cl_context", "_CONTEXT"),
    ("cl_command_queue", "QUEUE_DEVICE_DEFAULT|EVENT_COMMAND_QUEUE"),
    ("cl_mem", "ASSOCIATED_MEMOBJECT|IMAGE_BUFFER"),
    ("cl_program", "KERNEL_PROGRAM"),
    ("void*", "MEM_HOST_PTR|BASE_PTR_INTEL"),
    ("void*[]", "SVM_PTRS|USM_PTRS_INTEL"),
    ("cl_device_type", "CL_DEVICE_TYPE"),
    ("cl_device_fp_config", "FP_CONFIG"),
    ("cl_device_mem_cache_type", "MEM_CACHE_TYPE"),
    ("cl_device_local_mem_type", "LOCAL_MEM_TYPE"),
    ("cl_device_exec_capabilities", "EXECUTION_CAPABILITIES"),
    ("cl_device_svm_capabilities", "SVM_CAPABILITIES"),
    ("cl_device_atomic_capabilities", "DEVICE_ATOMIC_(MEMORY|FENCE)_CAPABILITIES"),
    ("cl_device_device_enqueue_capabilities", "DEVICE_ENQUEUE_CAPABILITIES"),
    ("cl_device_integer_dot_product_capabilities", "DOT_PRODUCT_CAPABILITIES"),
    ("cl_device_unified_shared_memory_capabilities_intel", "MEM_CAPABILITIES_INTEL"),
    ("cl_device_affinity_domain", "PARTITION_AFFINITY_DOMAIN"),
    ("cl_command_queue_properties", "QUEUE(_ON_HOST|_ON_DEVICE)?_PROPERTIES"),
    ("uint64_t[]", "_PROPERTIES|PROPERTIES_ARRAY|PARTITION_TYPE"),
    ("cl_mem_object_type", "CL_MEM_TYPE"),
    ("cl_mem_flags", "MEM_FLAGS"),
    ("cl_mem_alloc_flags_intel", "ALLOC_FLAGS_INTEL"),
    ("cl_unified_shared_memory_type_intel", "ALLOC_TYPE_INTEL"),
    ("cl_image_format", "IMAGE_FORMAT"),
    ("cl_addressing_mode", "ADDRESSING_MODE"),
    ("cl_filter_mode", "FILTER_MODE"),
    ("cl_build_status", "BUILD_STATUS"),
    ("cl_program_binary_type", "BINARY_TYPE"),
    ("cl_kernel_arg_address_qualifier", "ADDRESS_QUALIFIER"),
    ("cl_kernel_arg_access_qualifier", "ACCESS_QUALIFIER"),
    ("cl_kernel_arg_type_qualifier", "TYPE_QUALIFIER"),
    ("cl_command_type", "COMMAND_TYPE"),
    ("cl_execution_status", "EXECUTION_STATUS"),
    ("uint8_t[]", "[UL]UID"),
    ("uint32_t[]", "ACCELERATION_PROPERTIES_.*|SPIRV_CAPABILITIES"),
    ("float", "LOD_(MIN|MAX)"),
    (
        "cl_bool",
        "SUPPORT|AVAILABLE|ENDIAN_LITTLE|UNIFIED_MEMORY|USER_SYNC|FORWARD_PROGRESS|VALID|PRESENT"
        "|USES_SVM_POINTER|NORMALIZED_COORDS|FINE_GRAIN_SYSTEM|INDIRECT_.*_ACCESS_INTEL",
    ),
    (
        "size_t[]",
        "_SIZES|SUB_GROUP_SIZES_INTEL|COMPILE_WORK_GROUP_SIZE|GLOBAL_WORK_SIZE|FOR_SUB_GROUP_COUNT",
    ),
    (
        "uint64_t",
        "(GLOBAL|LOCAL|PRIVATE)_MEM(_CACHE)?_SIZE|MEM_ALLOC_SIZE|CONSTANT_BUFFER_SIZE"
        "|SPILL_MEM_SIZE_INTEL|HOST_TIMER_RESOLUTION|PROFILING_COMMAND_.*",
    ),
    ("uint32_t", "(CACHELINE|ALIGN|PACKET|QUEUE|ON_DEVICE_[A-Z]+)_SIZE"),
    (
        "size_t",
        "SIZE|(ALLOC|GROUP)_SIZE_INTEL|MULTIPLE|WIDTH|HEIGHT|DEPTH|PITCH|OFFSET|RESOLUTION|NUM_KERNELS"
        "|FOR_NDRANGE|KERNEL_[A-Z]+_NUM_SUB_GROUPS",
    ),
    ("uint32_t", ".*"),
)
