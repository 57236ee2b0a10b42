#include <callproof.h>
#include <ze_api.h>

int main() {
    uint32_t count = 0;
    callproof_region_begin("outer");
    zeInit(0);
    {
        callproof::region inner("inner");
        zeDriverGet(&count, nullptr);
    }
    callproof_region_end("outer");
    return zeInit(0);
}
