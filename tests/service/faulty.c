/* A plugin with one descriptor, `NAME`. Each macro below is a fault injection point. */
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "photogloss.h"

#ifndef ABI
#define ABI PHOTOGLOSS_ABI_VERSION
#endif
#ifndef VERSION
#define VERSION "1"
#endif
#ifndef OPEN
#define OPEN
#endif
#ifndef PREPARE
#define PREPARE
#endif
#ifndef DESCRIBE
#define DESCRIBE
#endif

static const PhotoglossDescriptor DESCRIPTOR = {NAME, VERSION, PHOTOGLOSS_INPUT_FITTED, 64, PHOTOGLOSS_SCOPE_PHOTO, 2};

static int32_t open_plugin(const PhotoglossHost *host, PhotoglossInstance *instance, const PhotoglossReply *reply) {
    OPEN;
    instance->descriptors = &DESCRIPTOR;
    instance->descriptor_count = 1;
    return PHOTOGLOSS_OK;
}

static int32_t prepare(void *state, const PhotoglossReply *reply) {
    PREPARE;
    return PHOTOGLOSS_OK;
}

static int32_t describe(void *state, const PhotoglossPhoto *photo, uint64_t requested, const PhotoglossReply *reply) {
    float values[3] = {photo->rgb[0] / 255.0f, photo->rgb[1] / 255.0f};
    size_t count = 2;
    DESCRIBE;
    reply->vectors(reply->context, 0, values, count);
    return PHOTOGLOSS_OK;
}

const PhotoglossPlugin *photogloss_plugin(void) {
    static const PhotoglossPlugin plugin = {ABI, NAME, open_plugin, describe, .prepare = prepare};
    return &plugin;
}
