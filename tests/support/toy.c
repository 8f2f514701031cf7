/* A mock neural network, so that tests need no model. Its embedding is the fraction of pixels in each of five colours,
 * and each colour has one word. */
#include <math.h>
#include <string.h>

#include "photogloss.h"

enum { COLOURS = 5, DIMENSION = 48, SIDE = 16, PHOTO_NOISE = 8, TEXT_NOISE = 28 };
static const char *const WORDS[COLOURS] = {"tomato", "crocodile", "whale", "banana", "amethyst"};
static const int RGB[COLOURS][3] = {{220, 40, 40}, {40, 180, 40}, {40, 60, 220}, {230, 220, 40}, {150, 40, 190}};

static const PhotoglossDescriptor DESCRIPTORS[] = {
    {"toy", "1", PHOTOGLOSS_INPUT_SQUARE, SIDE, PHOTOGLOSS_SCOPE_PHOTO, DIMENSION, PHOTOGLOSS_KERNEL_EMBEDDING,
     PHOTOGLOSS_EMBEDS_TEXT},
    {"toy-blocks", "1", PHOTOGLOSS_INPUT_SQUARE, SIDE, PHOTOGLOSS_SCOPE_BLOCKS, 3, PHOTOGLOSS_KERNEL_RBF, 0},
};

static uint32_t hash_bytes(const uint8_t *bytes, size_t count) {
    uint32_t value = 2166136261u;
    while (count--) value = (value ^ *bytes++) * 16777619u;
    return value;
}

/* Adds seeded noise to the 20 dimensions from `first`, normalizes `vector`, and sends it to `reply`. */
static void send_vector(float *vector, int first, float noise, uint32_t seed, const PhotoglossReply *reply) {
    float length = 0;
    for (int i = 0; i < DIMENSION; i++) {
        seed = (seed ^ seed >> 15) * 2246822519u + 1;
        if (i >= first && i < first + 20) vector[i] += ((seed >> 8) / 16777216.0f - 0.5f) * noise;
        length += vector[i] * vector[i];
    }
    for (int i = 0; i < DIMENSION; i++) vector[i] /= sqrtf(length);
    reply->vectors(reply->context, 0, vector, DIMENSION);
}

static int32_t open_toy(const PhotoglossHost *host, PhotoglossInstance *instance, const PhotoglossReply *reply) {
    instance->descriptors = DESCRIPTORS;
    instance->descriptor_count = 2;
    return PHOTOGLOSS_OK;
}

static int32_t describe(void *state, const PhotoglossPhoto *photo, uint64_t requested, const PhotoglossReply *reply) {
    float vector[DIMENSION] = {0}, blocks[16][3] = {{0}};
    for (int index = 0; index < SIDE * SIDE; index++) {
        const uint8_t *pixel = photo->rgb + 3 * index;
        for (int colour = 0; colour < COLOURS; colour++) {
            int distance = 0;
            for (int i = 0; i < 3; i++) distance += (pixel[i] - RGB[colour][i]) * (pixel[i] - RGB[colour][i]);
            vector[colour] += (distance < 60 * 60) / (float)(SIDE * SIDE);
        }
        for (int i = 0; i < 3; i++) blocks[index / (SIDE * 4) * 4 + index % SIDE / 4][i] += pixel[i] / (255.0f * 16);
    }
    vector[COLOURS] = 1; /* component common to all photos */
    send_vector(vector, PHOTO_NOISE, 0.15f, hash_bytes(photo->rgb, 3 * SIDE * SIDE), reply);
    reply->vectors(reply->context, 1, blocks[0], 16 * 3);
    return PHOTOGLOSS_OK;
}

static int32_t embed_text(void *state, uint32_t descriptor, const char *text, const PhotoglossReply *reply) {
    float vector[DIMENSION] = {0};
    for (int colour = 0; colour < COLOURS; colour++) vector[colour] = strstr(text, WORDS[colour]) ? 1 : 0;
    vector[COLOURS + 1] = 1; /* component common to all texts */
    send_vector(vector, TEXT_NOISE, 0.1f, hash_bytes((const uint8_t *)text, strlen(text)), reply);
    return PHOTOGLOSS_OK;
}

static int32_t send_reference_vectors(void *state, uint32_t descriptor, const PhotoglossReply *reply) {
    for (uint32_t photo = 0; photo < 300; photo++) {
        float vector[DIMENSION] = {0};
        if (photo % 30 < COLOURS) vector[photo % 30] = 1;
        vector[COLOURS] = 1;
        send_vector(vector, PHOTO_NOISE, 0.15f, photo, reply);
    }
    return PHOTOGLOSS_OK;
}

const PhotoglossPlugin *photogloss_plugin(void) {
    static const PhotoglossPlugin plugin = {
        PHOTOGLOSS_ABI_VERSION, "toy", open_toy, describe, .embed_text = embed_text,
        .reference = send_reference_vectors};
    return &plugin;
}
