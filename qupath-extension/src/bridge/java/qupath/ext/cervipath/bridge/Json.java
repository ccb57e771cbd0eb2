package qupath.ext.cervipath.bridge;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.FieldNamingPolicy;
import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonObject;
import com.google.gson.JsonParseException;
import java.nio.file.Path;
import java.util.UUID;

/** JSON with Python's snake_case names. */
public final class Json {

    private static final Gson GSON = new GsonBuilder()
            .setFieldNamingPolicy(FieldNamingPolicy.LOWER_CASE_WITH_UNDERSCORES)
            .serializeNulls()
            .create();

    private Json() {}

    public static byte[] write(Object value) {
        return GSON.toJson(value).getBytes(UTF_8);
    }

    public static JsonObject tree(Object value) {
        return GSON.toJsonTree(value).getAsJsonObject();
    }

    /** Short, and different for each value. */
    public static String digest(Object value) {
        return UUID.nameUUIDFromBytes(write(value)).toString();
    }

    public static <T> T read(byte[] content, Class<T> type) {
        T value = GSON.fromJson(new String(content, UTF_8), type);
        if (value == null) {
            throw new JsonParseException(Text.of("error.empty"));
        }
        return value;
    }

    public static <T> T read(Path file, Class<T> type) {
        try {
            return read(Disk.read(file), type);
        } catch (JsonParseException error) {
            throw new CervipathException(
                    "error.damaged",
                    file,
                    error.getMessage().lines().findFirst().orElse(""));
        }
    }
}
