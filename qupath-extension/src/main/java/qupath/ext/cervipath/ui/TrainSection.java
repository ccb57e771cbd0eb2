package qupath.ext.cervipath.ui;

import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import javafx.beans.property.StringProperty;
import javafx.scene.control.ComboBox;
import javafx.scene.control.TitledPane;
import javafx.util.StringConverter;
import qupath.ext.cervipath.Cervipath;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Classifier;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.ClassifierFiles;

/** Step 2: train a classifier or choose one, and look at what it sees. */
final class TrainSection {

    final TitledPane node;

    private final Session session;
    private final ComboBox<String> classifiers = Controls.wide(new ComboBox<>());

    TrainSection(Session session) {
        this.session = session;
        classifiers.setId("classifier");
        classifiers.setPromptText(Text.of("train.none"));
        classifiers.setPrefWidth(100);
        classifiers.valueProperty().bindBidirectional(session.classifier);
        classifiers.setOnShowing(event -> refresh());
        var train = Controls.button("train.start", () -> {
            var training = training(session);
            session.run(api -> summary(training.apply(api)));
        });
        node = Controls.section(
                "train",
                Controls.row(
                        choice("classes", session.classes, "8", "3"),
                        choice("recipe", session.recipe, "texture", "paper"),
                        Controls.wide(train)),
                Controls.row(classifiers, new Preview(session).toggle));
        node.getContent().disableProperty().bind(session.status.busy);
        session.onRefresh(this::refresh);
    }

    /** Trains with the pane's present settings, under a new name, and makes that the chosen classifier. */
    static Function<Cervipath, Classifier> training(Session session) {
        int classes = Integer.parseInt(session.classes.get());
        var recipe = session.recipe.get();
        return api -> {
            var name = new ClassifierFiles(api.images()).unusedName(classes, recipe);
            var classifier = api.train(name, classes, recipe);
            session.change(() -> session.classifier.set(name));
            return classifier;
        };
    }

    private static String summary(Classifier classifier) {
        var facts = classifier.facts();
        if (facts.cannotGrade() != null) {
            throw new CervipathException("verbatim", facts.cannotGrade());
        }
        var accuracies = facts.classes().stream()
                .filter(each -> each.heldOutAccuracy() != null)
                .map(each -> Text.of("train.accuracy", each.name(), 100 * each.heldOutAccuracy()))
                .collect(Collectors.joining(", "));
        return accuracies.isEmpty() ? Text.of("train.done") : Text.of("train.done.tested", accuracies);
    }

    private static ComboBox<String> choice(String key, StringProperty value, String... options) {
        var box = new ComboBox<String>();
        box.getItems().addAll(options);
        box.setId(key);
        box.setTooltip(Controls.tooltip(Text.of("train." + key + ".help")));
        box.setConverter(new StringConverter<>() {
            @Override
            public String toString(String option) {
                return Text.of("train." + key, option);
            }

            @Override
            public String fromString(String text) {
                return text;
            }
        });
        box.valueProperty().bindBidirectional(value);
        return box;
    }

    private void refresh() {
        var names = session.project().isEmpty()
                ? List.<String>of()
                : new ClassifierFiles(session.api().images()).names();
        var chosen = session.classifier.get();
        if (!names.equals(classifiers.getItems())) {
            classifiers.getItems().setAll(names);
        }
        session.classifier.set(
                chosen != null && names.contains(chosen)
                        ? chosen
                        : names.stream().findFirst().orElse(null));
    }
}
