import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.Reader;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Timer;
import java.util.TimerTask;
import weka.classifiers.Classifier;
import weka.core.Instance;
import weka.core.Instances;
import weka.core.Version;

/**
 * Times one of Weka's classifiers for the speed benchmark.
 *
 * <p>Arguments: the CPU seconds allowed for a job, the classifier's class, and its options. Once
 * started, it prints its CPU seconds and Weka's version. Each line of input then names an ARFF
 * file whose first attribute is the fold and whose last is the class. The answer is a line with
 * the CPU and wall seconds of reading, those of all the folds, and the share of wrong predictions;
 * or "stopped", after which the program ends.
 */
public class WekaTimer {
    private static final Timer WATCHDOG = new Timer(true);

    private static class Stopwatch {
        private final long cpu = threadNanos();
        private final long wall = System.nanoTime();

        private static long threadNanos() {
            return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
        }

        String read() {
            return (threadNanos() - cpu) / 1e9 + " " + (System.nanoTime() - wall) / 1e9;
        }
    }

    private static class Fold {
        final Instances train;
        final Instances test;

        Fold(Instances data, double[] foldOfRow, double number) {
            train = new Instances(data, data.numInstances());
            test = new Instances(data, data.numInstances());
            for (int row = 0; row < foldOfRow.length; row++) {
                (foldOfRow[row] == number ? test : train).add(data.instance(row));
            }
        }

        int countErrors(Classifier classifier) throws Exception {
            classifier.buildClassifier(train);
            int errors = 0;
            for (int row = 0; row < test.numInstances(); row++) {
                Instance pattern = test.instance(row);
                double truth = pattern.classValue();
                pattern.setClassMissing();
                errors += classifier.classifyInstance(pattern) == truth ? 0 : 1;
            }
            return errors;
        }
    }

    public static void main(String[] arguments) throws Exception {
        double limit = Double.parseDouble(arguments[0]);
        String[] options = Arrays.copyOfRange(arguments, 2, arguments.length);
        Classifier untrained = Classifier.forName(arguments[1], options);
        System.out.println(processSeconds() + " " + Version.VERSION);

        BufferedReader requests =
                new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String path = requests.readLine(); path != null; path = requests.readLine()) {
            System.out.println(timeJob(untrained, Path.of(path), limit));
        }
    }

    private static String timeJob(Classifier untrained, Path file, double limit) throws Exception {
        Stopwatch reading = new Stopwatch();
        Instances data;
        try (Reader reader = Files.newBufferedReader(file)) {
            data = new Instances(reader);
        }
        String readingTime = reading.read();
        List<Fold> folds = split(data);
        Classifier[] classifiers = Classifier.makeCopies(untrained, folds.size());

        TimerTask alarm = stopAt(processSeconds() + limit);
        Stopwatch working = new Stopwatch();
        double errors = 0;
        for (int k = 0; k < folds.size(); k++) {
            errors += folds.get(k).countErrors(classifiers[k]);
            classifiers[k] = null; // or ten trained models would crowd the heap
        }
        String workingTime = working.read();
        synchronized (WATCHDOG) {
            alarm.cancel();
        }
        return readingTime + " " + workingTime + " " + errors / data.numInstances();
    }

    private static List<Fold> split(Instances data) {
        double[] foldOfRow = data.attributeToDoubleArray(0);
        data.deleteAttributeAt(0);
        data.setClassIndex(data.numAttributes() - 1);
        List<Fold> folds = new ArrayList<>();
        for (double number : Arrays.stream(foldOfRow).distinct().sorted().toArray()) {
            folds.add(new Fold(data, foldOfRow, number));
        }
        return folds;
    }

    /** Goes by CPU time, so that a busy machine does not stop a job early. */
    private static TimerTask stopAt(double deadline) {
        TimerTask alarm =
                new TimerTask() {
                    private boolean cancelled = false;

                    @Override
                    public boolean cancel() {
                        cancelled = true;
                        return super.cancel();
                    }

                    @Override
                    public void run() {
                        synchronized (WATCHDOG) {
                            if (!cancelled && processSeconds() >= deadline) {
                                System.out.println("stopped");
                                Runtime.getRuntime().halt(0); // Weka cannot be interrupted
                            }
                        }
                    }
                };
        WATCHDOG.schedule(alarm, 250, 250);
        return alarm;
    }

    private static double processSeconds() {
        return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos() / 1e9;
    }
}
