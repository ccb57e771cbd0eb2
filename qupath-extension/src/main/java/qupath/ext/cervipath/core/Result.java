package qupath.ext.cervipath.core;

/** The part of {@code result.json} that the extension shows. */
public record Result(
        int formatVersion,
        String slide,
        String grade,
        double score,
        double involvement,
        String pattern,
        Image image,
        Provenance provenance) {

    static final int FORMAT_VERSION = 1;

    public record Image(int width, int height) {}

    public record Provenance(String classifierName, boolean synthetic) {}

    @Override
    public String toString() {
        return slide + ": " + grade;
    }
}
