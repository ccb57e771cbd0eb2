package qupath.ext.cervipath.bridge;

import java.util.ResourceBundle;

/** Everything that a user reads. */
public final class Text {

    private static final ResourceBundle STRINGS = ResourceBundle.getBundle("qupath.ext.cervipath.strings");

    private Text() {}

    public static String of(String key, Object... arguments) {
        return STRINGS.getString(key).formatted(arguments);
    }
}
