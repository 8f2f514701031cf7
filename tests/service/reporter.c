/* A plugin with one descriptor, which tests configure with macros. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "photogloss.h"

#define BOX(...) (&(PhotoglossBox){__VA_ARGS__})
#define REPORT(kind, ...) reply->kind(reply->context, 0, __VA_ARGS__)
#define IS_RED (photo->rgb[0] > 170 && photo->rgb[1] < 90)

static const PhotoglossDescriptor DESCRIPTOR = {
    .name = NAME, .version = "1", .input = PHOTOGLOSS_INPUT_FITTED, .size = 32, .scope = SCOPE, .dimension = 2, FIELDS};

static int32_t open_plugin(const PhotoglossHost *host, PhotoglossInstance *instance, const PhotoglossReply *reply) {
    instance->descriptors = &DESCRIPTOR;
    instance->descriptor_count = 1;
    return PHOTOGLOSS_OK;
}

static int32_t describe(void *state, const PhotoglossPhoto *photo, uint64_t mask, const PhotoglossReply *reply) {
    DESCRIBE;
    return PHOTOGLOSS_OK;
}

const PhotoglossPlugin *photogloss_plugin(void) {
    static const PhotoglossPlugin plugin = {PHOTOGLOSS_ABI_VERSION, NAME, open_plugin, describe};
    return &plugin;
}
