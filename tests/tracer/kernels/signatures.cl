typedef struct { char tag; int number; } Padded;
typedef struct __attribute__((packed)) { char tag; long number; } Packed;
typedef struct { short count; ulong data; Padded pairs[3]; float3 place; } Nested;

long __attribute__((overloadable)) __spirv_SpecConstant(int id, long fallback);
short __attribute__((overloadable)) __spirv_SpecConstant(int id, short fallback);
bool __attribute__((overloadable)) __spirv_SpecConstant(int id, bool fallback);

kernel void scalars(global int *out, char c, short s, long l, char3 v, local int *scratch) {
    *scratch = __spirv_SpecConstant(1, 0L) + __spirv_SpecConstant(2, (short)0);
    *out = c + s + l + v.z + *scratch + __spirv_SpecConstant(3, false);
}

kernel void structs(Padded padded, Packed packed, Nested nested) {
    *(global int *)nested.data =
        padded.number + packed.number + nested.pairs[2].number + nested.place.z;
}

kernel void nothing(void) {}
