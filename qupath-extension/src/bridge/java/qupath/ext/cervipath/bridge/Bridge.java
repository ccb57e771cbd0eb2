package qupath.ext.cervipath.bridge;

import com.google.gson.JsonElement;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;

/** The Python engine. It starts on first use, and again on the next use if it has died or the Python has changed. */
public final class Bridge implements AutoCloseable {

    /** The annotations are GeoJSON features. What else is known of the image, such as its review, goes by the engine's names. */
    public record Annotated(PixelSource image, JsonElement annotations, Map<String, Object> known) {
        public Annotated(PixelSource image, JsonElement annotations) {
            this(image, annotations, Map.of());
        }
    }

    /** What to train: the recipe is a forest's, or {@link #NETWORK}. The last two may be null. */
    public record Method(String recipe, int classes, Classifier start, Integer steps) {
        public static final String NETWORK = "network";

        public boolean isNetwork() {
            return NETWORK.equals(recipe);
        }
    }

    public record NamedImage(String name, String path, Map<String, String> metadata) {}

    /** A rectangle of the grid whose spacing is the classifier's cell size. */
    public record CellRectangle(int x, int y, int width, int height) {}

    private record FileState(Path file, Object modified, long size) {}

    private interface Call<T> {
        T on(Connection connection) throws IOException;
    }

    private final Supplier<Path> python;
    private final Map<FileState, Classifier> uploaded = new HashMap<>();
    private final Map<FileState, Object> uploadedModels = new ConcurrentHashMap<>();
    private volatile BridgeProcess process;
    private Path runningPython;

    public Bridge(Supplier<Path> python) {
        this.python = python;
    }

    /** Uploads the file unless it is unchanged since last time. */
    public synchronized Classifier open(Path file, Progress progress) {
        var state = stateOf(file);
        return call(progress, connection -> {
            if (!uploaded.containsKey(state)) {
                progress.update(Text.of("progress.classifier"), -1);
                uploaded.put(state, upload(connection, file));
            }
            return uploaded.get(state);
        });
    }

    /** One class index for each cell, row by row. */
    public byte[] classify(Classifier classifier, PixelSource image, CellRectangle cells) {
        var request = Map.of("classifier", classifier.facts().sha256(), "image", image.describe(), "cells", cells);
        return run("classify", request, classifier, List.of(image), Progress.NONE);
    }

    /** The files of the slide's folder of results, by name. */
    public Map<String, byte[]> grade(Classifier classifier, PixelSource image, Progress progress) {
        var request = Map.of("classifier", classifier.facts().sha256(), "image", image.describe());
        progress.update(Text.of("progress.tissue"), -1);
        return Archive.unpack(run("grade", request, classifier, List.of(image), progress));
    }

    /** As {@link #grade}, with the built-in anatomy model. The annotations are GeoJSON features. */
    public Map<String, byte[]> measure(PixelSource image, JsonElement annotations, Progress progress) {
        var request = Map.of("image", image.describe(), "annotations", annotations);
        progress.update(Text.of("progress.tissue"), -1);
        return Archive.unpack(call(progress, connection -> Job.run(connection, "measure", request, List.of(image), progress)));
    }

    /** The content of a classifier file. */
    public byte[] train(List<Annotated> images, Method method, Progress progress) {
        return run("train", trainingRequest(images, method), method.start(), pixels(images), progress);
    }

    /** The files {@code model} and {@code comparison.json}. The current classifier may be null. */
    public Map<String, byte[]> teach(
            List<Annotated> images, Method method, Classifier current, boolean trustsDiagnoses, Progress progress) {
        var request = trainingRequest(images, method);
        request.put("trust_diagnoses", trustsDiagnoses);
        if (current != null) {
            request.put("current", current.facts().sha256());
        }
        return Archive.unpack(run("teach", request, current, pixels(images), progress));
    }

    /** Each image's case, or null where it has none. */
    public String[] cases(List<NamedImage> images, String key, String pattern, Progress progress) {
        var request = Json.write(Map.of("images", images, "key", key, "pattern", pattern));
        var answer = call(progress, connection -> connection.send("POST", "/results/cases", Connection.JSON, request));
        return Json.read(answer, String[].class);
    }

    /** The content of the classifier's file, with what lets grading tell an unfamiliar slide. */
    public byte[] withNotes(Classifier classifier, List<Annotated> images, Progress progress) {
        var request = Map.of("classifier", classifier.facts().sha256(), "images", described(images));
        progress.update(Text.of("progress.notes"), -1);
        return run("notes", request, classifier, pixels(images), progress);
    }

    /** The folders of one case's slides, brought up to date, with the case's report and {@code case.json}. */
    public Map<String, byte[]> caseFolders(Map<String, byte[]> folders, Progress progress) {
        return exchange("/results/case", folders, progress);
    }

    /** The answer of a review route that takes JSON. */
    public <T> T review(String route, Object request, Class<T> answer, Progress progress) {
        var body = Json.write(request);
        return call(progress, connection -> Json.read(connection.send("POST", "/review/" + route, Connection.JSON, body), answer));
    }

    /** The answer of one that takes the folders of a case's slides. */
    public <T> T reviewFolders(String route, Map<String, byte[]> folders, Class<T> answer, Progress progress) {
        var body = Archive.pack(folders);
        return call(progress, connection -> Json.read(connection.send("POST", "/review/" + route, Connection.ZIP, body), answer));
    }

    /** The content of the classifier's file, with the threshold that these cases' sign-outs give. */
    public byte[] calibrate(Classifier classifier, Map<String, Object> cases, Progress progress) {
        var request = new HashMap<>(cases);
        request.put("classifier", classifier.facts().sha256());
        return using(classifier, progress, connection -> connection.send("POST", "/review/calibrate", Connection.JSON, Json.write(request)));
    }

    /** The table and the page that list these slides' folders. */
    public Map<String, byte[]> summary(Map<String, byte[]> folders, Progress progress) {
        return exchange("/results/summary", folders, progress);
    }

    /** The evaluation of these slides' folders against the one table that lies beside them. */
    public Map<String, byte[]> evaluation(Map<String, byte[]> files, Progress progress) {
        progress.update(Text.of("progress.evaluate"), -1);
        return exchange("/results/evaluation", files, progress);
    }

    /** The files of the slide's folder of patch results, by name. */
    public Map<String, byte[]> scorePatches(Path model, PixelSource image, Progress progress) {
        progress.update(Text.of("progress.tissue"), -1);
        return Archive.unpack(runModel("/patch-models", "patches", model, image, Map.of(), progress));
    }

    /** A class activation map as JSON. The fields name the point. */
    public byte[] activation(Path model, PixelSource image, Map<String, Object> fields, Progress progress) {
        return runModel("/patch-models", "activation", model, image, fields, progress);
    }

    /** The files of the slide's folder of Pap cells, by name. */
    public Map<String, byte[]> detectCells(Path model, PixelSource image, Progress progress) {
        progress.update(Text.of("progress.cells"), -1);
        return Archive.unpack(runModel("/cell-detectors", "cells", model, image, Map.of(), progress));
    }

    /** The running engine, if there is one. */
    public Optional<ProcessHandle> process() {
        return Optional.ofNullable(process).filter(BridgeProcess::isAlive).map(BridgeProcess::handle);
    }

    /** Stops the engine until it is next needed. */
    @Override
    public synchronized void close() {
        if (process != null) {
            process.close();
            process = null;
        }
    }

    private static FileState stateOf(Path file) {
        try {
            return new FileState(file, Files.getLastModifiedTime(file), Files.size(file));
        } catch (IOException error) {
            throw new CervipathException("error.read", file, error);
        }
    }

    private static Map<String, Object> trainingRequest(List<Annotated> images, Method method) {
        var request = new TreeMap<String, Object>(
                Map.of("images", described(images), "classes", method.classes(), "recipe", method.recipe()));
        request.put("start", method.start() == null ? null : method.start().facts().sha256());
        request.put("steps", method.steps());
        return request;
    }

    private static List<Map<String, Object>> described(List<Annotated> images) {
        var all = new ArrayList<Map<String, Object>>();
        for (var each : images) {
            all.add(new TreeMap<>(each.known()));
            all.getLast().putAll(Map.of("image", each.image().describe(), "annotations", each.annotations()));
        }
        return all;
    }

    private static List<PixelSource> pixels(List<Annotated> images) {
        return images.stream().map(Annotated::image).toList();
    }

    private static Classifier upload(Connection connection, Path file) throws IOException {
        var path = "/classifiers?name=" + Connection.encode(file.getFileName().toString());
        return new Classifier(
                file,
                Json.read(connection.send("POST", path, Connection.BYTES, Disk.read(file)), Classifier.Facts.class));
    }

    private Map<String, byte[]> exchange(String path, Map<String, byte[]> files, Progress progress) {
        return Archive.unpack(
                call(progress, connection -> connection.send("POST", path, Connection.ZIP, Archive.pack(files))));
    }

    private byte[] run(
            String kind, Object request, Classifier classifier, List<PixelSource> images, Progress progress) {
        return using(classifier, progress, connection -> Job.run(connection, kind, request, images, progress));
    }

    /** Uploads the classifier again if the engine has dropped it. */
    private byte[] using(Classifier classifier, Progress progress, Call<byte[]> work) {
        return call(progress, connection -> {
            try {
                return work.on(connection);
            } catch (Connection.ModelGone gone) {
                if (!upload(connection, classifier.file()).facts().sha256().equals(classifier.facts().sha256())) {
                    throw new CervipathException("error.classifier.changed", classifier.file());
                }
                return work.on(connection);
            }
        });
    }

    private byte[] runModel(
            String uploads, String kind, Path model, PixelSource image, Map<String, Object> fields, Progress progress) {
        var state = stateOf(model);
        return call(progress, connection -> {
            var request = new HashMap<>(fields);
            request.put("image", image.describe());
            if (uploadedModels.containsKey(state)) {
                request.put("model", uploadedModels.get(state));
                try {
                    return Job.run(connection, kind, request, List.of(image), progress);
                } catch (Connection.ModelGone gone) {
                    uploadedModels.remove(state);
                }
            }
            var path = uploads + "?name=" + Connection.encode(model.getFileName().toString());
            var facts = Json.read(connection.send("POST", path, Connection.BYTES, Disk.read(model)), Map.class);
            uploadedModels.put(state, facts.get("sha256"));
            request.put("model", facts.get("sha256"));
            return Job.run(connection, kind, request, List.of(image), progress);
        });
    }

    private <T> T call(Progress progress, Call<T> call) {
        var running = running(progress);
        try {
            return call.on(running.connection());
        } catch (IOException lost) {
            running.close();
            throw new CervipathException("error.engine.stopped", Places.log());
        }
    }

    private synchronized BridgeProcess running(Progress progress) {
        var wanted = python.get();
        if (process == null || !process.isAlive() || !wanted.equals(runningPython)) {
            close();
            uploaded.clear();
            uploadedModels.clear();
            process = new BridgeProcess(wanted, progress);
            runningPython = wanted;
        }
        return process;
    }
}
