#include "photogloss.h"

static const PhotoglossDescriptor TINT = {
    .name = "tint", .version = "1", .input = PHOTOGLOSS_INPUT_FITTED, .size = 64,
    .scope = PHOTOGLOSS_SCOPE_PHOTO, .dimension = 3, .kernel = PHOTOGLOSS_KERNEL_RBF};

static int32_t open_tint(const PhotoglossHost *host, PhotoglossInstance *instance, const PhotoglossReply *reply) {
    instance->descriptors = &TINT;
    instance->descriptor_count = 1;
    return PHOTOGLOSS_OK;
}

static int32_t describe(void *state, const PhotoglossPhoto *photo, uint64_t wanted, const PhotoglossReply *reply) {
    float mean[3] = {0};
    uint32_t pixels = photo->width * photo->height;
    for (uint32_t i = 0; i < 3 * pixels; i++) mean[i % 3] += photo->rgb[i] / (255.0f * pixels);
    reply->vectors(reply->context, 0, mean, 3);
    return PHOTOGLOSS_OK;
}

const PhotoglossPlugin *photogloss_plugin(void) {
    static const PhotoglossPlugin plugin = {
        .abi_version = PHOTOGLOSS_ABI_VERSION, .name = "tint", .open = open_tint, .describe = describe};
    return &plugin;
}
