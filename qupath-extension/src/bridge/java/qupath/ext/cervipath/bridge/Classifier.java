package qupath.ext.cervipath.bridge;

import java.nio.file.Path;
import java.util.List;

/** A classifier file, and what the bridge found in it. Java never parses one. */
public record Classifier(Path file, Facts facts) {

    public record TissueClass(String name, List<Integer> color, Double heldOutAccuracy) {}

    /** The training slides and their count are null if the file does not say, and so is {@code cannotGrade} if it can. */
    public record Facts(
            String sha256,
            List<TissueClass> classes,
            double cellSizeUm,
            List<String> trainingSlides,
            Integer trainingSlideCount,
            boolean needsNotes,
            String cannotGrade,
            String recipe,
            boolean synthetic,
            double operatingPoint,
            HeldOut heldOut) {}

    /** How patients fare at the operating point: its own training cases if they are remembered, and else ones left out. */
    public record HeldOut(boolean isRemembered, int highGrade, int highGradeFlagged, int benign, int benignCleared) {}
}
