package qupath.ext.cervipath.core;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.awt.image.BufferedImage;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;
import qupath.ext.cervipath.bridge.Bridge;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Classifier;
import qupath.ext.cervipath.bridge.Disk;
import qupath.ext.cervipath.bridge.Progress;
import qupath.ext.cervipath.bridge.Text;
import qupath.lib.images.ImageData;
import qupath.lib.images.servers.ImageServer;
import qupath.lib.images.servers.ImageServerBuilder.ServerBuilder;
import qupath.lib.io.GsonTools;
import qupath.lib.objects.PathObject;
import qupath.lib.projects.ProjectImageEntry;
import qupath.lib.roi.interfaces.ROI;

/** Making classifiers from the project's annotations, and opening them for use. */
public final class Trainer {

    private record Painted(String name, ServerBuilder<BufferedImage> builder, JsonArray annotations) {}

    private final ProjectImages images;
    private final ClassifierFiles files;
    private final Progress progress;

    public Trainer(ProjectImages images, Progress progress) {
        this.images = images;
        this.files = new ClassifierFiles(images);
        this.progress = progress;
    }

    public Classifier train(String name, int classes, String recipe) {
        if (name.endsWith(ClassifierFiles.NETWORK_EXTENSION)) {
            throw new CervipathException("error.classifier.name", name);
        }
        var file = files.fileFor(name);
        var painted = painted(entry -> true);
        if (painted.isEmpty()) {
            throw new CervipathException("error.train.nothing");
        }
        Disk.write(file, withPixels(painted, annotated -> Engine.bridge().train(annotated, classes, recipe, progress)));
        images.change(() -> images.entries().stream()
                .filter(entry -> images.shown(entry).isPresent())
                .forEach(entry -> images.update(entry, data -> Steps.train(data, name, classes, recipe))));
        return Engine.bridge().open(file, progress);
    }

    /** One that was trained inside QuPath first learns how its training slides look, and is saved with that. */
    public Classifier open(String name) {
        var file = files.find(name);
        var classifier = Engine.bridge().open(file, progress);
        if (!classifier.facts().needsNotes() || classifier.facts().cannotGrade() != null) {
            return classifier;
        }
        var known = classifier.facts().trainingSlides();
        var painted = files.holds(file)
                ? painted(entry -> known == null || known.contains(entry.getOriginalImageName()))
                : List.<Painted>of();
        if (painted.isEmpty()) {
            progress.warn(Text.of("warning.notes", file.getFileName()));
            return classifier;
        }
        Disk.write(file, withPixels(painted, annotated -> Engine.bridge().withNotes(classifier, annotated, progress)));
        return Engine.bridge().open(file, progress);
    }

    private List<Painted> painted(Predicate<ProjectImageEntry<BufferedImage>> isWanted) {
        var painted = new ArrayList<Painted>();
        var entries = images.entries().stream().filter(isWanted).toList();
        for (int index = 0; index < entries.size(); index++) {
            progress.stopIfCancelled();
            progress.update(Text.of("progress.annotations"), (double) index / entries.size());
            var entry = entries.get(index);
            if (entry.hasImageData() || ProjectImages.hasLostData(entry) || images.shown(entry).isPresent()) {
                painted.add(images.read(
                        entry, data -> new Painted(images.nameOf(entry), data.getServerBuilder(), annotations(data))));
            }
        }
        return painted.stream().filter(image -> !image.annotations().isEmpty()).toList();
    }

    /** Sorted, since a hierarchy has no order, and the same annotations should give the same classifier. */
    private static JsonArray annotations(ImageData<BufferedImage> data) {
        var features = new JsonArray();
        data.getHierarchy().getAnnotationObjects().stream()
                .filter(object -> object.getPathClass() != null && !ResultObjects.isMarked(object))
                .sorted(Comparator.comparing(
                                (PathObject object) -> object.getROI().getBoundsX())
                        .thenComparing(object -> object.getROI().getBoundsY()))
                .forEach(object -> features.add(feature(object)));
        return features;
    }

    private static JsonObject feature(PathObject annotation) {
        var properties = new JsonObject();
        properties.addProperty("classification", annotation.getPathClass().toString());
        var feature = new JsonObject();
        feature.add("properties", properties);
        // Through text, since QuPath cannot write a shape as a tree.
        feature.add("geometry", JsonParser.parseString(GsonTools.getInstance().toJson(annotation.getROI(), ROI.class)));
        return feature;
    }

    private byte[] withPixels(List<Painted> painted, Function<List<Bridge.Annotated>, byte[]> job) {
        var servers = new ArrayList<ImageServer<BufferedImage>>();
        try {
            var annotated = new ArrayList<Bridge.Annotated>();
            for (var image : painted) {
                progress.stopIfCancelled();
                progress.update(Text.of("progress.opening"), (double) servers.size() / painted.size());
                servers.add(ServerPixels.open(image.name(), image.builder()));
                annotated.add(new Bridge.Annotated(
                        new ServerPixels(image.name(), servers.getLast(), null), image.annotations()));
            }
            return job.apply(annotated);
        } finally {
            servers.forEach(ServerPixels::close);
        }
    }
}
