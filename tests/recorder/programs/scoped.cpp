#include <callproof.h>
#include <ze_api.h>

int main() {
    {
        callproof::region region("start-up");
        zeInit(0);
    }
    uint32_t count = 0;
    return zeDriverGet(&count, nullptr);
}
