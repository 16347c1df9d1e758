#include "sim/config/rules.h"

#include <string.h>

#include "base/arena.h"

static unsigned flag_if(bool condition, unsigned flags)
{
    return condition ? flags : 0;
}

static bool has_engine(const gs_sim_settings *s)
{
    return s->cipher == GS_CIPHER_COUNTER || s->cipher == GS_CIPHER_DIRECT;
}

unsigned gs_sim_features(const gs_sim_settings *s, const gs_sim_mode *mode)
{
    if (s->is_nvm)
        return mode->input | GS_HAS_NVM | flag_if(mode->crashes, GS_HAS_CRASH);
    bool has_counters = s->cipher == GS_CIPHER_COUNTER;
    unsigned caches = s->unified ? GS_HAS_UNIFIED_CACHE : GS_HAS_SEPARATE_CACHES;
    return mode->input | GS_HAS_GPU_SCHEME | flag_if(mode->attack >= GS_ATTACK_REPLAY, GS_HAS_ATTACK) |
           flag_if(has_engine(s), GS_HAS_ENGINE) | flag_if(s->cipher == GS_CIPHER_SOFTWARE, GS_HAS_SOFTWARE_CIPHER) |
           flag_if(has_counters, GS_HAS_COUNTERS) | flag_if(s->mac, GS_HAS_MACS) | flag_if(s->tree, GS_HAS_TREE) |
           flag_if(has_counters || s->mac, GS_HAS_METADATA | caches | flag_if(s->victim, GS_HAS_VICTIM)) |
           flag_if(has_counters && s->counters == GS_COUNTERS_COMMON, GS_HAS_COMMON) |
           flag_if(has_counters && s->counters == GS_COUNTERS_DELTA, GS_HAS_DELTA) |
           flag_if(s->mac == GS_MAC_CHUNK, GS_HAS_CHUNKS) | flag_if(s->mac == GS_MAC_ECC, GS_HAS_ECC);
}

static bool fills_sets(uint64_t size_bytes, uint64_t line_bytes, uint64_t ways)
{
    return size_bytes == GS_UNBOUNDED || size_bytes % (line_bytes * ways) == 0;
}

static bool metadata_fills_sets(const gs_sim_settings *s)
{
    if (s->unified)
        return fills_sets(s->unified_cache_bytes, 128, s->cache_ways);
    bool has_counters = s->cipher == GS_CIPHER_COUNTER;
    return (!has_counters || fills_sets(s->counter_cache_bytes, 128, s->cache_ways)) &&
           (!s->mac || fills_sets(s->mac_cache_bytes, 128, s->cache_ways)) &&
           (!s->tree || fills_sets(s->tree_cache_bytes, 128, s->cache_ways)) &&
           (!has_counters || s->counters != GS_COUNTERS_DELTA ||
            fills_sets(s->summary_cache_bytes, 128, s->cache_ways));
}

const char *gs_sim_objection(const gs_sim_settings *s, const gs_sim_mode *mode)
{
    unsigned features = gs_sim_features(s, mode);
    bool has_counters = s->cipher == GS_CIPHER_COUNTER;
    bool nvm = s->is_nvm;
    bool gpu = !nvm;
    const struct {
        bool is_broken;
        const char *reason;
    } rules[] = {
        {features & GS_HAS_WORKLOAD && s->size_bytes % (64 << 10), "size must be a multiple of 64K"},
        {gpu && !(features & GS_HAS_GPU), "it is a GPU design, and this workload is a CPU's; use the plp schemes"},
        {gpu && mode->crashes, "--crash is for the plp schemes; DRAM keeps nothing through a crash"},
        {nvm && mode->attack, "--attack is for the GPU schemes; the plp schemes take --crash"},
        {nvm && mode->crashes && !s->persist, "without a persist order it promises nothing after a crash"},
        {nvm && mode->is_functional && !mode->crashes, "non-volatile schemes take --crash in place of --functional"},
        {nvm && !mode->is_timed, "the persist orders differ in time, which --model=count does not have"},
        {nvm &&
             !(fills_sets(s->nvm_cache_bytes, 64, s->cache_ways) && fills_sets(s->core_cache_bytes, 64, s->cache_ways)),
         "nvm-cache and core-cache must be multiples of 64 bytes times cache-ways"},
        {features & GS_HAS_GPU && !fills_sets(s->l1_bytes, 128, s->l1_ways),
         "l1-size must be a multiple of 128 bytes times l1-ways"},
        {gpu && !metadata_fills_sets(s), "a metadata cache's size must be a multiple of 128 bytes times cache-ways"},
        {gpu && s->mac && !has_engine(s), "MACs need a hardware engine: cipher=counter or cipher=direct"},
        {gpu && s->tree == GS_TREE_COUNTERS && !has_counters, "tree=counters needs counters: cipher=counter"},
        {gpu && s->tree == GS_TREE_MACS && s->mac != GS_MAC_SECTOR && s->mac != GS_MAC_LINE,
         "tree=macs needs MACs with lines of their own: mac=sector or mac=line"},
        {gpu && s->mac == GS_MAC_CHUNK && s->address != GS_ADDRESS_LOCAL,
         "mac=chunk needs address=local, because one partition must see a whole chunk"},
        {gpu && s->mac == GS_MAC_CHUNK && !s->speculates,
         "mac=chunk needs speculate=on, because a line is checked only when its whole chunk has come"},
        {gpu && s->mac == GS_MAC_INLINE && !has_counters,
         "mac=inline needs cipher=counter, because XTS fills whole sectors and leaves no room"},
        {gpu && s->mac == GS_MAC_ECC && s->mac_bytes > 4, "mac=ecc has room for mac-bytes=4 at most"},
        {features & GS_HAS_DELTA && (!s->mac || s->mac == GS_MAC_CHUNK),
         "counters=delta tries counters against a MAC: mac=sector, line, inline or ecc"},
        {features & GS_HAS_DELTA && s->address != GS_ADDRESS_LOCAL,
         "counters=delta needs address=local, because each partition has its own major registers"},
        {features & GS_HAS_COMMON && !s->flushes,
         "counters=common needs flush=on, because its scan reads final counters"},
        {(features & GS_HAS_DELTA || (gpu && s->mac == GS_MAC_INLINE)) && s->mac_bytes < 4 && mode->is_functional,
         "the functional mode needs mac-bytes=4 or more here, or wrong guesses would pass a MAC by chance"},
        {features & GS_HAS_ENGINE && !s->rmw && mode->is_functional,
         "rmw=off would corrupt data, so it cannot run in the functional mode"},
    };
    for (size_t i = 0; i < GS_COUNT_OF(rules); i++)
        if (rules[i].is_broken)
            return rules[i].reason;
    return NULL;
}

gs_sim_settings gs_sim_baseline(const gs_sim_settings *settings, const gs_sim_mode *mode)
{
    gs_sim_settings defaults;
    gs_sim_default_settings(&defaults, GS_PRESET_VOLTA);
    gs_sim_settings baseline = *settings;
    baseline.cipher = baseline.mac = baseline.tree = baseline.persist = 0;
    baseline.shares_domain = true;
    /* What has no effect is made equal, so that schemes can share a baseline. */
    unsigned features = gs_sim_features(&baseline, mode) & ~(unsigned)(GS_HAS_ATTACK | GS_HAS_CRASH);
    for (const gs_sim_setting *setting = gs_sim_setting_table; setting->name; setting++)
        if (setting->needs & ~features)
            memcpy((char *)&baseline + setting->field, (char *)&defaults + setting->field, sizeof(uint64_t));
    return baseline;
}
