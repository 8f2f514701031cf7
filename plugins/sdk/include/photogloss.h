/* The photogloss plugin ABI. `src/abi.rs` is the same in Rust.
 *
 * A plugin is a shared library that exports photogloss_plugin(). It runs in single-threaded worker
 * processes, several at a time, and starts no threads of its own. Strings are UTF-8 and end in a
 * zero byte. What the host passes is valid until the call returns.
 *
 * Structs only ever gain fields at their ends. Those that the host fills in have a `struct_size`.
 * The sizes of those that a plugin fills in are part of PHOTOGLOSS_ABI_VERSION, and the host takes a
 * field that a plugin lacks as zero. */
#ifndef PHOTOGLOSS_H
#define PHOTOGLOSS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PHOTOGLOSS_ABI_MAJOR 2
#define PHOTOGLOSS_ABI_VERSION \
    ((uint32_t)(PHOTOGLOSS_ABI_MAJOR | sizeof(PhotoglossPlugin) << 8 | sizeof(PhotoglossDescriptor) << 20))

enum { /* What a call returns. */
    PHOTOGLOSS_OK = 0,
    PHOTOGLOSS_FAILED = 1,
    PHOTOGLOSS_BAD_SETTING = 2 /* from open: stops the program, as any mistake in the config does */
};

enum { /* PhotoglossDescriptor.input */
    PHOTOGLOSS_INPUT_SQUARE = 0, /* pixels, stretched to size x size */
    PHOTOGLOSS_INPUT_FITTED = 1, /* pixels, shrunk until the longer side is at most size */
    PHOTOGLOSS_INPUT_TEXT = 2,
    PHOTOGLOSS_INPUT_CAPTURE = 3,
    PHOTOGLOSS_INPUT_ON_DEMAND = 4 /* no pixels are decoded until the plugin calls crop */
};

enum { /* PhotoglossDescriptor.scope */
    PHOTOGLOSS_SCOPE_PHOTO = 0,  /* one vector */
    PHOTOGLOSS_SCOPE_BLOCKS = 1, /* 16 vectors, for a 4 x 4 grid row by row */
    PHOTOGLOSS_SCOPE_POINTS = 2, /* any number of vectors, which the host counts into a bag of words */
    PHOTOGLOSS_SCOPE_REGIONS = 3,    /* vectors with boxes, through reply->region */
    PHOTOGLOSS_SCOPE_TAGS = 4,       /* reply->tag. This scope and the next two need no dimension or kernel. */
    PHOTOGLOSS_SCOPE_TEXT_LINES = 5, /* reply->text_line, in reading order */
    PHOTOGLOSS_SCOPE_ATTRIBUTES = 6  /* reply->text_attribute and reply->number_attribute */
};

enum { /* PhotoglossDescriptor.kernel */
    PHOTOGLOSS_KERNEL_RBF = 0,         /* measurements; the host standardises each dimension */
    PHOTOGLOSS_KERNEL_CHI_SQUARED = 1, /* a histogram: no value is negative */
    PHOTOGLOSS_KERNEL_EMBEDDING = 2    /* a neural network's vector, of length 1 */
};

enum { /* PhotoglossDescriptor.flags */
    PHOTOGLOSS_COSTLY = 1,      /* computed for every photo only once a concept selects it */
    PHOTOGLOSS_EMBEDS_TEXT = 2, /* embed_text and reference serve it; regions lie in that same space */
    PHOTOGLOSS_OWN_DISTANCE = 4, /* distance serves it */
    PHOTOGLOSS_USES_METADATA = 8 /* it gets text, capture and metadata, and runs again when they change */
};

typedef struct {
    const char *name;    /* unique among all plugins: lower-case letters, digits and hyphens */
    const char *version; /* when it changes, the stored vectors are computed again */
    uint32_t input, size, scope;
    uint32_t dimension; /* of one vector */
    uint32_t kernel, flags;
    uint32_t stage; /* above 0, it runs after the library is annotated and gets the findings of lower stages */
    uint32_t reserved;
} PhotoglossDescriptor;

typedef struct { /* Fractions of the upright photo, from its top left. */
    float x, y, width, height;
} PhotoglossBox;

typedef struct { /* One result of an earlier stage. A field that its scope lacks is NULL or NaN. */
    size_t struct_size;
    const char *descriptor; /* "annotations" for the photo's annotations, which are tags */
    uint32_t scope;         /* REGIONS, TAGS, TEXT_LINES or ATTRIBUTES. A photo's or block's vector is a region. */
    float confidence;
    const char *name; /* of a tag or attribute */
    const char *text; /* of a text line or text attribute */
    double number;
    const PhotoglossBox *box;
    const float *values;
    size_t value_count;
} PhotoglossFinding;

typedef struct {
    const char *key, *value;
} PhotoglossSetting;

typedef struct {
    const char *cache_dir;             /* for models; shared by all of the user's databases */
    const PhotoglossSetting *settings; /* the config's [plugins.NAME] table */
    size_t setting_count;
    size_t struct_size;
} PhotoglossHost;

typedef struct { /* NaN stands for unknown. */
    double hour;        /* local, 0 to 24 */
    double day_of_year; /* 1 to 366 */
    double latitude, longitude;
    double exposure_seconds, f_number, iso;
    double flash; /* 1 if it fired, else 0 */
    double focal_length_mm;
} PhotoglossCapture;

typedef struct { /* Of rgb, text and capture, only the input that the wanted descriptors declare is filled in. */
    const uint8_t *rgb; /* upright sRGB, 3 bytes a pixel, rows without padding */
    uint32_t width, height;
    uint32_t full_width, full_height; /* of the upright original */
    const char *text;                 /* keywords, title, caption, folders, file name and text lines, one a line */
    PhotoglossCapture capture;
    size_t struct_size;
    const char *path; /* the bytes of the file's path, for reading only; empty for a synthetic photo */
    const PhotoglossSetting *metadata; /* title, caption, taken_at, camera, rating, and a keyword for each */
    size_t metadata_count;
    const PhotoglossFinding *const *findings;
    size_t finding_count;
    /* Returns the pixels in `box` (NULL for all) from the original, shrunk until the longer side is at most max_side
     * (1 to 4096), or NULL on failure. They are valid until the next crop. Pass `context` back. */
    void *context;
    const uint8_t *(*crop)(void *context, const PhotoglossBox *box, uint32_t max_side, uint32_t *width,
                           uint32_t *height);
} PhotoglossPhoto;

typedef struct { /* How a call answers. Pass `context` back; the host copies what it is given. */
    void *context;
    void (*vectors)(void *context, uint32_t descriptor, const float *values, size_t value_count);
    void (*error)(void *context, const char *message);
    void (*progress)(void *context, const char *task, uint64_t done, uint64_t total);
    size_t struct_size;
    /* Each call adds one finding. A confidence is from 0 to 1. Only a tag's box may be NULL. */
    void (*region)(void *context, uint32_t descriptor, const float *values, size_t value_count, float confidence,
                   const PhotoglossBox *box);
    void (*tag)(void *context, uint32_t descriptor, const char *name, float confidence, const PhotoglossBox *box);
    void (*text_line)(void *context, uint32_t descriptor, const char *text, float confidence, const PhotoglossBox *box);
    void (*text_attribute)(void *context, uint32_t descriptor, const char *name, const char *text);
    void (*number_attribute)(void *context, uint32_t descriptor, const char *name, double number);
} PhotoglossReply;

typedef struct { /* `state` is the plugin's own, and starts as NULL. */
    void *state;
    const PhotoglossDescriptor *descriptors; /* valid until close */
    size_t descriptor_count;                 /* 1 to 64 */
    size_t struct_size;                      /* set by the host */
} PhotoglossInstance;

typedef struct { /* open and describe are required; any other function may be NULL. */
    uint32_t abi_version;
    const char *name;
    /* Reads the settings and lists the descriptors. Must be quick. */
    int32_t (*open)(const PhotoglossHost *host, PhotoglossInstance *instance, const PhotoglossReply *reply);
    /* Answers for each descriptor whose bit is set in `wanted`; those share one input and stage.
     * No answer for a descriptor means that it has nothing to say of this photo. */
    int32_t (*describe)(void *state, const PhotoglossPhoto *photo, uint64_t wanted, const PhotoglossReply *reply);
    void (*close)(void *state);
    /* Fetches what the plugin needs into cache_dir, and reports progress at least once a minute.
     * It has succeeded in some process before describe is called. Must be quick the second time. */
    int32_t (*prepare)(void *state, const PhotoglossReply *reply);
    /* Answers with a vector that lies near those of the photos that `text` describes. */
    int32_t (*embed_text)(void *state, uint32_t descriptor, const char *text, const PhotoglossReply *reply);
    /* Answers with some hundreds of vectors spread as those of ordinary photos are, for a library
     * that is too small or too uniform to show what is ordinary. */
    int32_t (*reference)(void *state, uint32_t descriptor, const PhotoglossReply *reply);
    /* The distance between two of the descriptor's vectors. */
    float (*distance)(uint32_t descriptor, const float *a, const float *b, size_t dimension);
} PhotoglossPlugin;

const PhotoglossPlugin *photogloss_plugin(void);

#ifdef __cplusplus
}
#endif

#endif
