package qupath.ext.cervipath.core.teaching;

import java.awt.image.BufferedImage;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import qupath.ext.cervipath.bridge.Bridge;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Classifier;
import qupath.ext.cervipath.bridge.Disk;
import qupath.ext.cervipath.bridge.Json;
import qupath.ext.cervipath.bridge.Progress;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.cases.Cases;
import qupath.ext.cervipath.core.engine.Engine;
import qupath.ext.cervipath.core.images.ProjectImages;
import qupath.ext.cervipath.core.images.Steps;
import qupath.lib.images.ImageData;

/** Making tissue models from the project's strokes and reviews, and opening them for use. */
public final class Trainer {

    /** In the engine's refusal to continue from a network, which comes before any slide is read. */
    private static final String TOO_OLD = "is from Cervipath 0.3";

    private static final String NOTHING_NEW = "There is nothing new here";
    private static final String DISAGREES = "firmly disagrees";

    /** Sets aside the warnings of contradicted diagnoses, to be shown with the comparison. */
    private record Doubts(Progress progress, List<String> found) implements Progress {
        @Override
        public void update(String message, double fraction) {
            progress.update(message, fraction);
        }

        @Override
        public void warn(String message) {
            if (message.contains(DISAGREES)) {
                found.add(message);
            } else {
                progress.warn(message);
            }
        }

        @Override
        public boolean isCancelled() {
            return progress.isCancelled();
        }
    }

    private final ProjectImages images;
    private final Models models;
    private final Progress progress;

    public Trainer(ProjectImages images, Progress progress) {
        this.images = images;
        this.models = new Models(images);
        this.progress = progress;
    }

    /** A forest, from strokes and reclassified findings, or a network, which learns from diagnoses too. */
    public Classifier train(String name, Bridge.Method method) {
        var file = models.fileFor(name, method.isNetwork());
        Disk.write(file, withLessons(lessons -> Engine.bridge().train(lessons, method, progress)));
        recordStep(data -> Steps.train(data, name, method));
        return Engine.bridge().open(file, progress);
    }

    /**
     * Trains a new model beside the chosen one, and chooses it unless the engine objects or doubts a diagnosis.
     * A network continues from the chosen network, if that can learn. The steps are null for the usual length.
     */
    public Teaching teach(String recipe, int classes, Integer steps, boolean trustsDiagnoses) {
        var oldName = models.chosen().orElse(null);
        var old = oldName == null ? null : open(oldName);
        boolean isNetwork = Bridge.Method.NETWORK.equals(recipe);
        var start = isNetwork && old != null && Models.isNetwork(oldName) ? old : null;
        var method = new Bridge.Method(recipe, isNetwork ? 8 : classes, start, steps);
        var listener = new Doubts(progress, new ArrayList<>());
        Function<Bridge.Method, Map<String, byte[]>> taught =
                how -> withLessons(lessons -> Engine.bridge().teach(lessons, how, old, trustsDiagnoses, listener));
        Map<String, byte[]> files;
        boolean isAfresh = false;
        try {
            files = taught.apply(method);
        } catch (CervipathException refusal) {
            if (refusal.getMessage().contains(NOTHING_NEW)) {
                return new Teaching(null, oldName, null, false, false, List.of());
            }
            if (start == null || !refusal.getMessage().contains(TOO_OLD)) {
                throw refusal;
            }
            isAfresh = true;
            files = taught.apply(new Bridge.Method(recipe, method.classes(), null, steps));
        }
        var comparison = Json.read(files.get("comparison.json"), Teaching.Comparison.class);
        // Another lab's slides may have the same names as this project's.
        boolean dropsImport = old != null && start == null && models.isImported(old);
        boolean isDoubted = old != null && !listener.found.isEmpty();
        boolean isAdopted = comparison.objection() == null && !dropsImport && !isAfresh && !isDoubted;
        var name = models.add(files.get("model"), isNetwork);
        if (isAdopted) {
            models.choose(name);
        }
        recordStep(data -> Steps.teach(data, recipe));
        return new Teaching(name, oldName, comparison, isAdopted, isAfresh, List.copyOf(listener.found));
    }

    /** One that was trained inside QuPath first learns how its training slides look, and is saved with that. */
    public Classifier open(String name) {
        var file = models.find(name);
        var classifier = Engine.bridge().open(file, progress);
        if (!classifier.facts().needsNotes() || classifier.facts().cannotGrade() != null) {
            return classifier;
        }
        var known = classifier.facts().trainingSlides();
        byte[] noted = null;
        if (models.holds(file) && !models.isImported(classifier)) {
            noted = Lessons.with(
                    images,
                    entry -> known == null || known.contains(entry.getOriginalImageName()),
                    false,
                    progress,
                    lessons -> lessons.isEmpty() ? null : Engine.bridge().withNotes(classifier, lessons, progress));
        }
        if (noted == null) {
            progress.warn(Text.of("warning.notes", file.getFileName()));
            return classifier;
        }
        Disk.write(file, noted);
        return Engine.bridge().open(file, progress);
    }

    private <T> T withLessons(Function<List<Bridge.Annotated>, T> job) {
        new Cases(images).current(progress);
        return Lessons.with(images, entry -> true, true, progress, lessons -> {
            if (lessons.isEmpty()) {
                throw new CervipathException("error.train.nothing");
            }
            return job.apply(lessons);
        });
    }

    private void recordStep(Consumer<ImageData<BufferedImage>> step) {
        images.change(() -> images.entries().stream()
                .filter(entry -> images.shown(entry).isPresent())
                .forEach(entry -> images.updateObjects(entry, step)));
    }
}
