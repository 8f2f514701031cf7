/* A mock face model. A cell of the 4 x 4 grid that has no blue is a face. Its red selects the person, and its green
 * is the cosine with that person's typical face, in 200ths. A face of green 250 is typical, but blurred. */
#include <math.h>

#include "photogloss.h"

#ifndef VERSION
#define VERSION 1
#endif
#define QUOTE(value) #value
#define FORMAT(value) QUOTE(value)

enum { DIMENSION = 32, SIDE = 16 };

static const PhotoglossDescriptor DESCRIPTORS[] = {{"faces", FORMAT(VERSION), PHOTOGLOSS_INPUT_SQUARE, SIDE,
                                                    PHOTOGLOSS_SCOPE_REGIONS, DIMENSION, PHOTOGLOSS_KERNEL_EMBEDDING, 0, 1}};

static int32_t open_faces(const PhotoglossHost *host, PhotoglossInstance *instance, const PhotoglossReply *reply) {
    instance->descriptors = DESCRIPTORS;
    instance->descriptor_count = 1;
    return PHOTOGLOSS_OK;
}

static int32_t describe(void *state, const PhotoglossPhoto *photo, uint64_t requested, const PhotoglossReply *reply) {
    for (int cell = 0; cell < 16; cell++) {
        const uint8_t *pixel = photo->rgb + 3 * ((cell / 4 * 4 + 2) * SIDE + cell % 4 * 4 + 2);
        if (pixel[2] > 25) continue;
        /* Each version has its own space. */
        int person = ((pixel[0] + 20) / 40 + VERSION) % 16;
        float cosine = fminf(1, pixel[1] / 200.0f), vector[DIMENSION] = {0};
        vector[person] = cosine;
        vector[16 + person] = sqrtf(1 - cosine * cosine);
        PhotoglossBox box = {cell % 4 / 4.0f, cell / 4 / 4.0f, 0.25f, 0.25f};
        reply->region(reply->context, 0, vector, DIMENSION, pixel[1] > 230 ? 0.2f : 0.9f, &box);
    }
    return PHOTOGLOSS_OK;
}

const PhotoglossPlugin *photogloss_plugin(void) {
    static const PhotoglossPlugin plugin = {PHOTOGLOSS_ABI_VERSION, "toy-faces", open_faces, describe};
    return &plugin;
}
