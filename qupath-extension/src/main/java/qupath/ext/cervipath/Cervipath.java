package qupath.ext.cervipath;

import java.awt.Rectangle;
import java.awt.image.BufferedImage;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import qupath.ext.cervipath.bridge.Bridge;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Classifier;
import qupath.ext.cervipath.bridge.Progress;
import qupath.ext.cervipath.core.cases.CaseDetail;
import qupath.ext.cervipath.core.cases.CaseStatus;
import qupath.ext.cervipath.core.cases.Cases;
import qupath.ext.cervipath.core.cells.CellDetector;
import qupath.ext.cervipath.core.engine.Engine;
import qupath.ext.cervipath.core.exchange.Exporter;
import qupath.ext.cervipath.core.exchange.Importer;
import qupath.ext.cervipath.core.grading.BridgeClassifier;
import qupath.ext.cervipath.core.grading.Grader;
import qupath.ext.cervipath.core.grading.Measurer;
import qupath.ext.cervipath.core.images.ProjectImages;
import qupath.ext.cervipath.core.images.Workspace;
import qupath.ext.cervipath.core.patches.PatchScorer;
import qupath.ext.cervipath.core.results.Batch;
import qupath.ext.cervipath.core.results.Result;
import qupath.ext.cervipath.core.results.Run;
import qupath.ext.cervipath.core.review.Reviewer;
import qupath.ext.cervipath.core.teaching.Audit;
import qupath.ext.cervipath.core.teaching.Models;
import qupath.ext.cervipath.core.teaching.Teaching;
import qupath.ext.cervipath.core.teaching.Trainer;
import qupath.lib.images.ImageData;
import qupath.lib.projects.Project;
import qupath.lib.projects.ProjectIO;
import qupath.lib.projects.ProjectImageEntry;

/**
 * The scripting API, which the pane uses too.
 *
 * <pre>{@code
 * def cervipath = Cervipath.of(getProject())
 * cervipath.measureProject().check()
 * cervipath.train('mine', 8, 'texture')
 * cervipath.gradeProject('mine').check()
 * cervipath.exportResults('results')
 * }</pre>
 *
 * A classifier is given by its name in the project, or by the path of its file.
 */
public final class Cervipath {

    private static volatile Workspace workspace = Workspace.HEADLESS;

    private final ProjectImages images;
    private final Progress progress;

    private Cervipath(ProjectImages images, Progress progress) {
        this.images = images;
        this.progress = progress;
    }

    /** The project may be null, to measure a lone image or grade it with a classifier file. */
    public static Cervipath of(Project<BufferedImage> project) {
        return new Cervipath(new ProjectImages(project, workspace), new LoggedProgress());
    }

    /** From a .qpproj file or its folder. */
    public static Cervipath open(String path) {
        var given = new File(path).getAbsoluteFile();
        var file = given.isDirectory() ? new File(given, "project.qpproj") : given;
        try {
            var shown = workspace.project().orElse(null);
            boolean isShown = shown != null && Files.isSameFile(shown.getPath(), file.toPath());
            return of(isShown ? shown : ProjectIO.loadProject(file, BufferedImage.class));
        } catch (IOException | RuntimeException error) {
            throw new CervipathException("error.project.open", file);
        }
    }

    /** Downloads the private Python environment, unless it is there already. Returns its interpreter. */
    public static Path setUpPython() {
        return Engine.privateEnvironment().setUp(new LoggedProgress());
    }

    static void use(Workspace window) {
        workspace = window;
    }

    public Cervipath reportingTo(Progress listener) {
        return new Cervipath(images, listener);
    }

    public Progress progress() {
        return progress;
    }

    public ProjectImages images() {
        return images;
    }

    public ProjectImageEntry<BufferedImage> entry(String name) {
        return images.entries().stream()
                .filter(entry -> images.nameOf(entry).equals(name))
                .findFirst()
                .orElseThrow(() -> new CervipathException("error.image.unknown", name));
    }

    /** Saves a model among the project's pixel classifiers. The recipe is texture, paper or network. */
    public Classifier train(String name, int classes, String recipe) {
        return new Trainer(images, progress).train(name, new Bridge.Method(recipe, classes, null, null));
    }

    /** Continues from an earlier network, unless that is null. The steps are null for the usual length. */
    public Classifier trainNetwork(String name, String start, Integer steps) {
        var trainer = new Trainer(images, progress);
        var earlier = start == null ? null : trainer.open(start);
        return trainer.train(name, new Bridge.Method(Bridge.Method.NETWORK, 8, earlier, steps));
    }

    /** Trains on all strokes, corrections and diagnoses, and chooses the new model if it is no worse. */
    public Teaching teach(String recipe) {
        return teach(recipe, 8, null);
    }

    public Teaching teach(String recipe, int classes, Integer steps) {
        return teach(recipe, classes, steps, false);
    }

    /** Trusting the diagnoses, it learns even those that look swapped. */
    public Teaching teach(String recipe, int classes, Integer steps, boolean trustsDiagnoses) {
        return new Trainer(images, progress).teach(recipe, classes, steps, trustsDiagnoses);
    }

    /** The automatic grades against the project's sign-outs. */
    public Audit audit() {
        return Audit.of(images, progress);
    }

    /** Saves and chooses a copy of the chosen model whose threshold the sign-outs have set. Returns its name. */
    public String calibrate() {
        return Audit.calibrate(images, progress);
    }

    public Models models() {
        return new Models(images);
    }

    /** Returns its name in the project, where it becomes the chosen model. */
    public String importModel(String file) {
        return models().importFile(file, progress);
    }

    /** What a model learnt from, and how well. */
    public Classifier.Facts describe(String classifier) {
        return new Trainer(images, progress).open(classifier).facts();
    }

    /** Open cases first, and the worst of them first. */
    public List<CaseStatus> cases() {
        return new Cases(images).current(progress).list();
    }

    /** By a metadata key, or by a regular expression for the names. The other is empty; with both empty, the usual keys. */
    public List<CaseStatus> groupCases(String key, String pattern) {
        return new Cases(images).groupBy(key, pattern, progress).current(progress).list();
    }

    /** The text, sign-outs, private notes and margins of the entry's case. */
    public CaseDetail caseDetail(ProjectImageEntry<BufferedImage> entry) {
        return CaseDetail.of(images, new Cases(images).grouped(progress).of(entry), progress);
    }

    /** Each margin that is drawn on a graded image. */
    public List<CaseDetail.Margin> margins(ProjectImageEntry<BufferedImage> entry) {
        return caseDetail(entry).margins(entry);
    }

    /** For the laboratory's system: as it was signed or, before that, marked as automatic. */
    public String caseText(ProjectImageEntry<BufferedImage> entry) {
        return caseDetail(entry).text();
    }

    public Path caseReport(ProjectImageEntry<BufferedImage> entry) {
        return new Exporter(images, progress).caseReport(entry);
    }

    /** For overlays, and for QuPath's own pixel classifier tools. */
    public BridgeClassifier pixelClassifier(String classifier) {
        return pixelClassifier(classifier, error -> {});
    }

    public BridgeClassifier pixelClassifier(String classifier, Consumer<CervipathException> onTileError) {
        return new BridgeClassifier(new Trainer(images, progress).open(classifier), onTileError);
    }

    /**
     * Needs no model, and grades only the lesions that are outlined. A model's earlier result is kept beside it.
     * As with any command, the caller saves the image.
     */
    public Result measure(ImageData<BufferedImage> image) {
        return new Measurer(images, progress).measure(required(image));
    }

    /** Measures a project's image and saves it. */
    public Result measure(ProjectImageEntry<BufferedImage> entry) {
        return new Measurer(images, progress).measure(entry);
    }

    /** Measures and saves every image that has no grade by another method. See {@link Batch#check}. */
    public Batch measureProject() {
        return new Measurer(images, progress).measure(images.entries());
    }

    /** Draws the results on the image. As with any command, the caller saves it. */
    public Result grade(ImageData<BufferedImage> image, String classifier) {
        return new Grader(images, classifier, progress).grade(required(image));
    }

    /** Grades a project's image and saves it. */
    public Result grade(ProjectImageEntry<BufferedImage> entry, String classifier) {
        return new Grader(images, classifier, progress).grade(entry);
    }

    /** Grades a rectangle, in full-resolution pixels. The image's own grade stays as it is. */
    public Result gradeRegion(ImageData<BufferedImage> image, String classifier, int x, int y, int width, int height) {
        return new Grader(images, classifier, progress)
                .gradeRegion(required(image), new Rectangle(x, y, width, height));
    }

    /** Grades and saves every image. One that fails stops no other: see {@link Batch#check}. */
    public Batch gradeProject(String classifier) {
        return new Grader(images, classifier, progress).grade(images.entries());
    }

    /** As {@link #gradeProject}, for the images with no current grade by this model that nobody has begun. */
    public Batch gradeNewOrStale(String classifier) {
        return new Grader(images, classifier, progress).gradeNewOrStale();
    }

    /** Draws an image's latest results again if it lacks them, as when it was closed without saving. */
    public void redraw(ProjectImageEntry<BufferedImage> entry) {
        Run.showMarks(images, entry, progress);
    }

    /** For scoring images with a file from {@code cervipath patches export}. */
    public PatchScorer patches(String modelFile) {
        return new PatchScorer(images, modelFile, progress);
    }

    /** For finding the cells of Pap smears with a file from {@code cervipath cytology train}. */
    public CellDetector cells(String modelFile) {
        return new CellDetector(images, modelFile, progress);
    }

    public Reviewer reviewer(String name) {
        return new Reviewer(images, name, progress);
    }

    /** Puts the results of {@code cervipath grade} on the project's images, and saves them. */
    public Batch importResults(String folder) {
        return new Importer(images, Path.of(folder), progress).importAll();
    }

    public Result importResults(ImageData<BufferedImage> image, String folder) {
        return new Importer(images, Path.of(folder), progress).importOnto(required(image));
    }

    /** Writes {@code summary.csv} and each slide's folder, with the reviews. Returns {@code index.html}. */
    public Path exportResults(String folder) {
        return new Exporter(images, progress).export(Path.of(folder).toAbsolutePath());
    }

    /** Exports, and sets the automatic grades against a table of diagnoses. Returns {@code evaluation.html}. */
    public Path evaluate(String table, String folder) {
        return new Exporter(images, progress)
                .evaluate(Path.of(table), Path.of(folder).toAbsolutePath());
    }

    /** One image's report, with its review. */
    public Path report(ProjectImageEntry<BufferedImage> entry) {
        return new Exporter(images, progress).report(entry);
    }

    private static ImageData<BufferedImage> required(ImageData<BufferedImage> image) {
        if (image == null) {
            throw new CervipathException("error.image.none");
        }
        return image;
    }
}
